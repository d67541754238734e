import numpy as np
import pandas as pd


def computeCost(X, y, theta):
    # X 是 m x n 的 np.matrix，第一列全为 1；y 是 m x 1；theta 是 1 x n。
    cost = None
    # 把 cost 设为 J(theta)。
    #********* begin *********#
    pass
    #********* end *********#
    return cost


def gradientDescent(X, y, theta, alpha, iters):
    # 以学习率 alpha 走 iters 步。cost[i] 是第 i 步之后的代价 J。
    temp = np.matrix(np.zeros(theta.shape))
    parameters = theta.shape[1]
    cost = np.zeros(iters)
    for i in range(iters):
        error = X @ theta.T - y
        for j in range(parameters):
            # 把 temp[0, j] 设为第 j 个参数的新值。
            #********* begin *********#
            pass
            #********* end *********#
        theta = temp.copy()
        cost[i] = computeCost(X, y, theta)
    return theta, cost


if __name__ == "__main__":
    path = "ex1data2.txt"
    data = None
    # 把 path 所指的文件读入 data，三列依次为 Size、Bedrooms 和 Price。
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
