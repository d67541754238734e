import numpy as np
import pandas as pd

def computeCost(X, y, theta):
    r = X @ theta - y
    return np.sum(r ** 2) / (2 * len(y))

def gradientDescent(X, y, theta, alpha, iters):
    m = len(y)
    hist = []
    for k in range(iters):
        theta = theta - alpha / m * (X.T @ (X @ theta - y))
        hist.append(computeCost(X, y, theta))
    return theta, hist

path = 'ex1data1.txt'
data = pd.read_csv(path, header=None, names=['Population', 'Profit'])
data.insert(0, 'Ones', 1)
X = data.iloc[:, :-1].to_numpy(dtype=float)
y = data.iloc[:, -1].to_numpy()
g, cost = gradientDescent(X, y, np.zeros(X.shape[1]), 0.01, 1500)
print(g)
