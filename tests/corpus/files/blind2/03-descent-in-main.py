import numpy as np
import matplotlib.pyplot as plt

def computeCost(X, y, theta):
    r = X @ theta - y
    return np.sum(r ** 2) / (2 * len(y))

def gradient_descent(X, y, theta, alpha, iters=1500):
    m = len(y)
    hist = []
    for k in range(iters):
        theta -= (alpha / m) * X.T.dot(X.dot(theta) - y)
        if k % 500 == 0:
            print('iter', k, theta.ravel())
        hist.append(computeCost(X, y, theta))
    return theta, hist

def main():
    d = np.loadtxt('ex1data1.txt', delimiter=',')
    X = np.hstack([np.ones((len(d), 1)), d[:, :1]])
    t, J = gradient_descent(X, d[:, 1:], np.zeros((2, 1)), 0.01)
    plt.plot(J)
    plt.show()

main()
