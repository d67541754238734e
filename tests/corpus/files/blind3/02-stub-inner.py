import numpy as np


def computeCost(X, y, theta):
    # X is an m x 2 np.matrix whose first column is ones, y is m x 1, theta is 1 x 2.
    cost = None
    # Set `cost` to J(theta).
    #********* begin *********#
    r = X * theta.T - y
    cost = float(r.T * r) / (2 * X.shape[0])
    #********* end *********#
    return cost
