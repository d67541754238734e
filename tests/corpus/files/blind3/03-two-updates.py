import numpy as np

def computeCost(X, y, theta):
    return np.sum((X @ theta - y) ** 2) / (2 * len(y))

def gradientDescent(X, y, theta, alpha, iters):
    J = np.zeros(iters)
    for i in range(iters):
        theta[0] -= alpha * np.mean(X @ theta - y)
        theta[1] -= alpha * np.mean((X @ theta - y) * X[:, 1])
        J[i] = computeCost(X, y, theta)
    return theta, J
