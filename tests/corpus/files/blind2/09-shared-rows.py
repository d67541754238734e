import numpy as np

def computeCost(X, y, theta):
    r = X @ theta - y
    return np.sum(r ** 2) / (2 * len(y))

def costSurface(X, y, theta0, theta1):
    table = [[0.0] * len(theta1)] * len(theta0)
    for i, a in enumerate(theta0):
        for j, b in enumerate(theta1):
            table[i][j] = computeCost(X, y, np.array([a, b]))
    return np.array(table)
