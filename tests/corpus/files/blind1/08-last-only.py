import numpy as np

def compute_model_output(x, w, b):
    out = np.zeros(len(x))
    for i in range(len(x)):
        out[i] = w * x[i] + b
    return out

def compute_cost(x, y, w, b):
    m = len(x)
    total = 0
    for i in range(m):
        total = (w * x[i] + b - y[i]) ** 2
    return total / (2 * m)

print(compute_cost(np.array([1., 2.]), np.array([300., 500.]), 200, 100))
