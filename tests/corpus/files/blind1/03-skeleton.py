import numpy as np

def computeCost(X, y, theta):
    return np.sum(np.square(X.dot(theta) - y)) / (2 * y.size)

def gradientDescent(X, y, theta, alpha, num_iters):
    m = y.size
    theta = theta.copy()
    J_history = []
    for i in range(num_iters):
        # ============ YOUR CODE HERE ============
        # Take one gradient step on theta.

        # ========================================
        J_history.append(computeCost(X, y, theta))
    return theta, J_history
