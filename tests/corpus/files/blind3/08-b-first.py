import numpy as np

def compute_model_output(x, b, w):
    preds = np.zeros(len(x))
    for i, xi in enumerate(x):
        preds[i] = w * xi + b
    return preds

# UNQ_C1
# GRADED FUNCTION: compute_cost
def compute_cost(x, y, w, b):
    total_cost = 0
    ### START CODE HERE ###
    for i in range(len(x)):
        total_cost += (w * x[i] + b - y[i]) ** 2
    ### END CODE HERE ###
    return total_cost / (2 * len(x))

x_train = np.array([1.0, 2.0])
y_train = np.array([300.0, 500.0])
print(compute_cost(x_train, y_train, 200, 100))
