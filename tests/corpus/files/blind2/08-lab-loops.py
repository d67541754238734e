import numpy as np
import matplotlib.pyplot as plt

x_train = np.array([1.0, 2.0])
y_train = np.array([300.0, 500.0])

def compute_model_output(x, w, b):
    return np.array([w * v + b for v in x])

# UNQ_C1
# GRADED FUNCTION: compute_cost
def compute_cost(x, y, w, b):
    total = 0
    ### START CODE HERE ###
    for p, t in zip(compute_model_output(x, w, b), y):
        total += (p - t) ** 2
    ### END CODE HERE ###
    return total / (2 * len(x))

plt.plot(x_train, compute_model_output(x_train, 200, 100))
plt.show()
