import numpy as np

def h(X, theta):
    return X @ theta

def mse_loss(X, y, theta):
    # 代价函数
    diff = h(X, theta) - y
    return (diff ** 2).sum() / (2 * len(y))
