import numpy as np

def computeCost(theta, X, y):
    # theta first so I can hand it to scipy later
    diff = X.dot(theta) - y
    return np.mean(diff ** 2) / 2

if __name__ == '__main__':
    print(computeCost(np.zeros(2), np.array([[1., 2], [1, 3]]), np.array([1., 2])))
