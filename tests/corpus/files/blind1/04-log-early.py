import numpy as np
import pandas as pd

def computeCost(X, y, theta):
    return 0.5 * np.mean((X @ theta - y) ** 2)

def gradientDescent(X, y, theta, alpha, iters):
    log = []
    while len(log) < iters:
        log.append(computeCost(X, y, theta))
        slope = X.T @ (X @ theta - y) / len(y)
        theta = theta - alpha * slope
    return theta, np.array(log)

data = pd.read_csv("ex1data1.txt", names=["Population", "Profit"])
X = np.c_[np.ones(len(data)), data.Population]
g, cost = gradientDescent(X, data.Profit.values, np.zeros(2), 0.01, 1000)
print("theta:", g, "final cost:", cost[-1])
