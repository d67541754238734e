import numpy as np


def normalEqn(X, y):
    # X 是 m x n 的 np.matrix，第一列全为 1；y 是 m x 1。
    theta = None
    # 把 theta 设为使代价最小的 n 个参数。
    #********* begin *********#
    pass
    #********* end *********#
    return theta
