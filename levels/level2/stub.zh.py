import numpy as np


def computeCost(X, y, theta):
    # X 是 m x 2 的 np.matrix，第一列全为 1；y 是 m x 1；theta 是 1 x 2。
    cost = None
    # 把 cost 设为 J(theta)。
    #********* begin *********#
    pass
    #********* end *********#
    return cost
