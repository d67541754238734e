import numpy as np


def computeCost(X, y, theta):
    # X is an m x 2 np.matrix whose first column is ones, y is m x 1, theta is 1 x 2.
    residuals = X @ theta.T - y
    cost = np.sum(np.square(residuals)) / (2 * len(y))
    return cost


def costSurface(X, y, theta0, theta1):
    # theta0 and theta1 are 1-D arrays of the values to try.
    J = np.zeros((len(theta0), len(theta1)))
    # Set J[i, j] to the cost at (theta0[i], theta1[j]), for every i and j.
    #********* begin *********#
    for i in range(len(theta0)):
        for j in range(len(theta1)):
            J[i, j] = computeCost(X, y, np.matrix([theta0[i], theta1[j]]))
    #********* end *********#
    return J
