# -*- coding: utf-8 -*-
# 多变量线性回归
import numpy as np
import pandas as pd
import matplotlib.pyplot as plt

def computeCost(X, y, theta):
    r = X @ theta - y
    return np.sum(r ** 2) / (2 * len(y))

def gradientDescent(X, y, theta, alpha, iters):
    m = len(y)
    hist = []
    for k in range(iters):
        theta = theta - alpha / m * (X.T @ (X @ theta - y))
        hist.append(computeCost(X, y, theta))
    return theta, np.array(hist)

path = 'ex1data2.txt'
data = pd.read_csv(path, header=None, names=['Size', 'Bedrooms', 'Price'])
data = (data - data.mean()) / data.std()
data.insert(0, 'Ones', 1)
X = data.iloc[:, :-1].to_numpy(dtype=float)
y = data.iloc[:, -1].to_numpy()
g, cost = gradientDescent(X, y, np.zeros(X.shape[1]), 0.01, 1000)
print(g)
plt.plot(cost, 'r')
plt.show()
