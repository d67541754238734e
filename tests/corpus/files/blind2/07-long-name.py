import numpy as np

def normal_equation(X, y):
    gram = X.T @ X
    return np.linalg.pinv(gram) @ X.T @ y
