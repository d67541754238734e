import numpy as np


def compute_model_output(x, w, b):
    # x is a 1-D array; w and b are numbers.
    f_wb = None
    # Set `f_wb` to the prediction for each x.
    #********* begin *********#
    f_wb = np.zeros(len(x))
    for i in range(1, len(x)):
        f_wb[i] = w * x[i] + b
    #********* end *********#
    return f_wb


def compute_cost(x, y, w, b):
    cost = None
    # Set `cost` to J(w, b).
    #********* begin *********#
    cost = np.sum((w * x + b - y) ** 2) / (2 * len(x))
    #********* end *********#
    return cost
