import numpy as np

def computeCost(theta, X, y):
    diff = X.dot(theta) - y
    return np.mean(diff ** 2) / 2

def main():
    d = np.genfromtxt('ex1data1.txt', delimiter=',')
    X = np.column_stack([np.ones(len(d)), d[:, 0]])
    print(computeCost(np.zeros(2), X, d[:, 1]))

if __name__ == '__main__':
    main()
