import numpy as np

def computeCost(X, y, theta):
    m = len(y)  # number of examples
    J = 0
    # ================ YOUR CODE HERE ================
    h = X.dot(theta)
    j = np.sum((h - y) ** 2) / (2 * m)
    # ================================================
    return J
