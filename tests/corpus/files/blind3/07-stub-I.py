import numpy as np


def normalEqn(X, y):
    # X is an m x n np.matrix whose first column is ones, and y is m x 1.
    theta = None
    # Set `theta` to the n parameters with the least cost.
    #********* begin *********#
    theta = (X.T * X).I * X.T * y
    #********* end *********#
    return theta
