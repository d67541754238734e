import numpy as np


def computeCost(X, y, theta):
    # X is an m x 2 np.matrix whose first column is ones, y is m x 1, theta is 1 x 2.
    residuals = X @ theta.T - y
    cost = np.sum(np.square(residuals)) / (2 * len(y))
    return cost


def gradientDescent(X, y, theta, alpha, iters):
    # Takes `iters` steps of size `alpha`. cost[i] is J after step i.
    temp = np.matrix(np.zeros(theta.shape))
    parameters = theta.shape[1]
    cost = np.zeros(iters)
    for i in range(iters):
        error = X @ theta.T - y
        for j in range(parameters):
            # Set temp[0, j] to the next value of parameter j.
            #********* begin *********#
            # 同时更新
            slope = (error.T * X[:, j]).item() / len(X)
            temp[0, j] = theta[0, j] - alpha * slope
            #********* end *********#
        theta = temp.copy()
        cost[i] = computeCost(X, y, theta)
    return theta, cost
