import numpy as np


def computeCost(X, y, theta):
    # X 是 m x 2 的 np.matrix，第一列全为 1；y 是 m x 1；theta 是 1 x 2。
    residuals = X @ theta.T - y
    cost = np.sum(np.square(residuals)) / (2 * len(y))
    return cost


def gradientDescent(X, y, theta, alpha, iters):
    # 以学习率 alpha 走 iters 步。cost[i] 是第 i 步之后的代价 J。
    temp = np.matrix(np.zeros(theta.shape))
    parameters = theta.shape[1]
    cost = np.zeros(iters)
    for i in range(iters):
        error = X @ theta.T - y
        for j in range(parameters):
            # 把 temp[0, j] 设为第 j 个参数的新值。
            #********* begin *********#
            pass
            #********* end *********#
        theta = temp.copy()
        cost[i] = computeCost(X, y, theta)
    return theta, cost
