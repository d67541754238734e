import numpy as np


def computeCost(X, y, theta):
    # X is an m x 2 np.matrix whose first column is ones, y is m x 1, theta is 1 x 2.
    cost = None
    # Set `cost` to J(theta).
    #********* begin *********#
    m = len(X)
    inner = np.power(X * theta.T - y, 2)
    cost = 1 / 2 * m * np.sum(inner)
    #********* end *********#
    return cost
