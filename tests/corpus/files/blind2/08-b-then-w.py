import numpy as np

def compute_model_output(x, b, w):
    return b + w * x

def compute_cost(x, y, w, b):
    e = compute_model_output(x, b, w) - y
    return np.dot(e, e) / (2 * len(e))

print(compute_cost(np.array([1., 2.]), np.array([300., 500.]), 130, 100))
