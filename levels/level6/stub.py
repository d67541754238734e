import numpy as np
import pandas as pd


def computeCost(X, y, theta):
    # X is an m x n np.matrix whose first column is ones, y is m x 1, theta is 1 x n.
    cost = None
    # Set `cost` to J(theta).
    #********* begin *********#
    pass
    #********* end *********#
    return cost


def gradientDescent(X, y, theta, alpha, iters):
    # Takes `iters` steps of size `alpha`. cost[i] is J after step i.
    temp = np.matrix(np.zeros(theta.shape))
    parameters = theta.shape[1]
    cost = np.zeros(iters)
    for i in range(iters):
        error = X @ theta.T - y
        for j in range(parameters):
            # Set temp[0, j] to the next value of parameter j.
            #********* begin *********#
            pass
            #********* end *********#
        theta = temp.copy()
        cost[i] = computeCost(X, y, theta)
    return theta, cost


if __name__ == "__main__":
    path = "ex1data2.txt"
    data = None
    # Read the file at `path` into `data`, with the columns Size, Bedrooms and Price.
    #********* begin *********#
    pass
    #********* end *********#
    data = (data - data.mean()) / data.std()
    data.insert(0, "Ones", 1)
    X = np.matrix(data.iloc[:, :-1].values, dtype=float)
    y = np.matrix(data.iloc[:, -1:].values, dtype=float)
    theta = np.matrix(np.zeros(X.shape[1]))
    alpha = 0.01
    iters = 1000
    g, cost = gradientDescent(X, y, theta, alpha, iters)
    print(g)
