import numpy as np

def computeCost(X, y, theta):
    return np.sum((X @ theta - y) ** 2) / (2 * len(y))

def costSurface(X, y, theta0, theta1):
    table = [[0.0] * len(theta1)] * len(theta0)
    for r, a in enumerate(theta0):
        for c, b in enumerate(theta1):
            table[r][c] = computeCost(X, y, np.array([a, b]))
    return np.array(table)
