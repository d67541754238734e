import numpy as np


def compute_model_output(x, w, b):
    # x 是一维数组；w 和 b 是数。
    f_wb = None
    # 把 f_wb 设为每个 x 对应的预测值。
    #********* begin *********#
    pass
    #********* end *********#
    return f_wb


def compute_cost(x, y, w, b):
    cost = None
    # 把 cost 设为 J(w, b)。
    #********* begin *********#
    pass
    #********* end *********#
    return cost
