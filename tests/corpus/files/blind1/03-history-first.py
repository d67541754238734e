import numpy as np

def gradientDescent(X, y, theta, alpha, iters):
    m = X.shape[0]
    costs = []
    for _ in range(iters):
        theta = theta - (alpha / m) * X.T.dot(X.dot(theta) - y)
        costs.append(np.square(X.dot(theta) - y).sum() / (2 * m))
    return costs, theta
