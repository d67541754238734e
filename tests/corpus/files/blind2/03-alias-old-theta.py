import numpy as np

def computeCost(X, y, theta):
    r = X @ theta - y
    return np.sum(r ** 2) / (2 * len(y))

def gradientDescent(X, y, theta, alpha, iters):
    m = len(y)
    hist = []
    for k in range(iters):
        old = theta
        theta[0] = old[0] - alpha * np.mean(X @ old - y)
        theta[1] = old[1] - alpha * np.mean((X @ old - y) * X[:, 1])
        hist.append(computeCost(X, y, theta))
    return theta, hist
