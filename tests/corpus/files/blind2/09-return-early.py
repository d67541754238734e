import numpy as np

def computeCost(X, y, theta):
    r = X @ theta - y
    return np.sum(r ** 2) / (2 * len(y))

def costSurface(X, y, theta0, theta1):
    vals = np.zeros((theta0.size, theta1.size))
    for i in range(theta0.size):
        for j in range(theta1.size):
            vals[i, j] = computeCost(X, y, np.array([theta0[i], theta1[j]]))
        return vals
