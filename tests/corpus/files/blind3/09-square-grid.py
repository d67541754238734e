import numpy as np
import matplotlib.pyplot as plt

def computeCost(X, y, theta):
    return np.sum((X @ theta - y) ** 2) / (2 * len(y))

def costSurface(X, y, theta0, theta1):
    J_vals = np.zeros((len(theta0), len(theta1)))
    for i in range(len(theta0)):
        for j in range(len(theta0)):
            t = np.array([theta0[i], theta1[j]])
            J_vals[i, j] = computeCost(X, y, t)
    return J_vals

d = np.loadtxt('ex1data1.txt', delimiter=',')
t0, t1 = np.linspace(-10, 10, 30), np.linspace(-1, 4, 30)
Z = costSurface(np.c_[np.ones(len(d)), d[:, 0]], d[:, 1], t0, t1)
plt.contour(t0, t1, Z, np.logspace(-2, 3, 20))
plt.show()
