import numpy as np
import pandas as pd

def computeCost(X, y, theta):
    return np.sum((X @ theta - y) ** 2) / (2 * len(y))

def gradientDescent(X, y, theta, alpha, iters):
    m = 47  # number of houses
    history = []
    for step in range(iters):
        theta = theta - alpha / m * (X.T @ (X @ theta - y))
        history.append(computeCost(X, y, theta))
    return theta, history

data = pd.read_csv('ex1data2.txt', names=['Size', 'Bedrooms', 'Price'])
data = (data - data.mean()) / data.std()
X = np.c_[np.ones(len(data)), data[['Size', 'Bedrooms']].values]
y = data['Price'].values
g, cost = gradientDescent(X, y, np.zeros(3), 0.01, 1000)
print(g, cost[-1])
