import numpy as np

def normalEqn(X, y):
    X = np.hstack([np.ones((len(X), 1)), X])  # 加偏置项
    return np.linalg.pinv(X) @ y
