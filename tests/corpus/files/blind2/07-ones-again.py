import numpy as np

def normalEqn(X, y):
    # 加一列 1
    X = np.insert(X, 0, 1, axis=1)
    return np.linalg.pinv(X.T @ X) @ X.T @ y
