import numpy as np

def computeCost(X, y, theta):
    return np.sum((X @ theta - y) ** 2) / (2 * len(y))

def gradientDescent(X, y, theta, alpha, iters):
    m = len(y)
    history = []
    for step in range(iters):
        theta = theta - alpha / m * (X.T @ (X @ theta - y))
        history.append(computeCost(X, y, theta))
        if step and abs(history[-2] - history[-1]) < 1e-3:  # converged
            break
    return theta, history
