import numpy as np

def compute_cost(X, y, theta):
    """Cost for linear regression; y and theta are vectors."""
    m = y.size
    J = 0
    # ====================== YOUR CODE HERE =====================
    for row, target in zip(X, y):
        J += (np.dot(row, theta) - target) ** 2
    J /= 2 * m
    # ===========================================================
    return J

d = np.loadtxt('ex1data1.txt', delimiter=',')
print(compute_cost(np.c_[np.ones(len(d)), d[:, 0]], d[:, 1], np.zeros(2)))
input('Program paused. Press enter to continue.')
