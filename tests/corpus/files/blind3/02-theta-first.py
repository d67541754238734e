import numpy as np

def computeCost(theta, X, y):
    """Half the mean squared error."""
    return np.mean((X.dot(theta) - y) ** 2) / 2

def main():
    X = np.array([[1., 1], [1, 2], [1, 3]])
    print(computeCost(np.zeros(2), X, np.array([1., 2, 3])))

if __name__ == '__main__':
    main()
