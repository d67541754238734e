import numpy as np


def computeCost(X, y, theta):
    # X is an m x 2 np.matrix whose first column is ones, y is m x 1, theta is 1 x 2.
    cost = None
    # Set `cost` to J(theta).
    #********* begin *********#
    cost = round(np.square(X * theta.T - y).mean() / 2, 10)
    #********* end *********#
    return cost
