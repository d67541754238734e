import numpy as np
import pandas as pd

def computeCost(X, y, theta):
    cost = None
    #********* begin *********#
    cost = np.sum(np.power(X * theta.T - y, 2)) / (2 * len(X))
    #********* end *********#
    return cost

def gradientDescent(X, y, theta, alpha, iters):
    temp = np.matrix(np.zeros(theta.shape))
    parameters = theta.shape[1]
    cost = np.zeros(iters)
    for i in range(iters):
        error = X @ theta.T - y
        for j in range(parameters):
            #********* begin *********#
            term = np.multiply(error, X[:, j])
            temp[0, j] = theta[0, j] - alpha / len(X) * np.sum(term)
            #********* end *********#
        theta = temp.copy()
        cost[i] = computeCost(X, y, theta)
    return theta, cost

if __name__ == "__main__":
    path = "ex1data1.txt"
    data = None
    #********* begin *********#
    data = pd.read_csv(path, header=None，names=['Population', 'Profit'])
    #********* end *********#
    data.insert(0, "Ones", 1)
    X = np.matrix(data.iloc[:, :-1].values, dtype=float)
    y = np.matrix(data.iloc[:, -1:].values, dtype=float)
    theta = np.matrix(np.zeros(X.shape[1]))
    alpha = 0.01
    iters = 1000
    g, cost = gradientDescent(X, y, theta, alpha, iters)
    print(g)
