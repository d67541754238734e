import numpy as np
import matplotlib.pyplot as plt

def computeCost(X, y, theta):
    return np.sum((X @ theta - y) ** 2) / (2 * len(y))

def gradient_descent(X, y, w, lr, num_iters):
    Js = np.empty(num_iters)
    for k in range(num_iters):
        w -= lr * X.T.dot(X.dot(w) - y) / y.shape[0]
        Js[k] = computeCost(X, y, w)
        if k % 500 == 0:
            print('iter', k, Js[k])
    return w, Js

def main():
    d = np.loadtxt('ex1data1.txt', delimiter=',')
    X = np.c_[np.ones(len(d)), d[:, :1]]
    w, Js = gradient_descent(X, d[:, 1:], np.zeros((2, 1)), 0.01, 1500)
    plt.plot(Js)
    plt.show()

main()
