import numpy as np
import pandas as pd
import matplotlib.pyplot as plt

def compute_cost(X, y, theta):
    return np.square(X.dot(theta) - y).sum() / (2 * X.shape[0])

def gradient_descent(X, y, theta, alpha, iters):
    trace = np.empty(iters)
    for step in range(iters):
        theta = theta - alpha * X.T.dot(X.dot(theta) - y) / X.shape[0]
        trace[step] = compute_cost(X, y, theta)
    return theta, trace

data = pd.read_csv('ex1data2.txt', header=None, names=['Size', 'Bedrooms', 'Price'])
data = (data - data.mean()) / data.std()
data.insert(0, 'Ones', 1)
X, y = data.values[:, :3], data.values[:, 3:]
for rate in (0.3, 0.1, 0.03):
    plt.plot(gradient_descent(X, y, np.zeros((3, 1)), rate, 50)[1], label=str(rate))
plt.legend()
plt.show()
g, cost = gradient_descent(X, y, np.zeros((3, 1)), 0.01, 1000)
print(g.ravel())
