import numpy as np

def compute_cost(features, target, params):
    m = target.size
    # You need to return the following variable correctly
    J = 0
    # ============ YOUR CODE HERE ============
    for row, t in zip(features, target):
        J += (np.dot(row, params) - t) ** 2
    # ========================================
    return J / (2 * m)

d = np.loadtxt('ex1data1.txt', delimiter=',')
A = np.c_[np.ones(len(d)), d[:, 0]]
print('cost: %.2f' % compute_cost(A, d[:, 1], np.zeros(2)))
input('Program paused. Press enter to continue.')
