import numpy as np

# GRADED FUNCTION
def compute_cost(features, target, params):
    """Squared error cost; target and params are vectors."""
    m = target.size
    J = 0
    ### START CODE HERE ###
    for row, t in zip(features, target):
        J += (np.dot(row, params) - t) ** 2
    J /= 2 * m
    ### END CODE HERE ###
    return J

d = np.loadtxt('ex1data1.txt', delimiter=',')
A = np.c_[np.ones(len(d)), d[:, 0]]
print('expected 32.07, got', compute_cost(A, d[:, 1], np.zeros(2)))
