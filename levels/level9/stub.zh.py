import numpy as np


def computeCost(X, y, theta):
    # X 是 m x 2 的 np.matrix，第一列全为 1；y 是 m x 1；theta 是 1 x 2。
    residuals = X @ theta.T - y
    cost = np.sum(np.square(residuals)) / (2 * len(y))
    return cost


def costSurface(X, y, theta0, theta1):
    # theta0 和 theta1 是一维数组，存放要尝试的取值。
    J = np.zeros((len(theta0), len(theta1)))
    # 对每个 i 和 j，把 J[i, j] 设为 (theta0[i], theta1[j]) 处的代价。
    #********* begin *********#
    pass
    #********* end *********#
    return J
