import numpy as np

def computeCost(X, y, theta):
    r = X @ theta - y
    return np.sum(r ** 2) / (2 * len(y))

# 批量梯度下降
def gradientDescent(X, y, theta, iters, alpha):
    m = len(y)
    hist = []
    for k in range(iters):
        theta = theta - alpha / m * (X.T @ (X @ theta - y))
        hist.append(computeCost(X, y, theta))
    return theta, hist
