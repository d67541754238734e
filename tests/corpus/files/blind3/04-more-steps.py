import numpy as np
import pandas as pd

def computeCost(X, y, theta):
    return np.sum((X @ theta - y) ** 2) / (2 * len(y))

def gradientDescent(X, y, theta, alpha, iters):
    m = len(y)
    history = []
    for step in range(iters):
        theta = theta - alpha / m * (X.T @ (X @ theta - y))
        history.append(computeCost(X, y, theta))
    return theta, history

data = pd.read_csv('ex1data1.txt', names=['Population', 'Profit'])
X = np.column_stack([np.ones(len(data)), data['Population']])
y = data['Profit'].values
g, cost = gradientDescent(X, y, np.zeros(2), 0.01, 1500)
print(g)
