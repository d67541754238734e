import numpy as np

def costSurface(X, y, theta0, theta1):
    T0, T1 = np.meshgrid(theta0, theta1)
    Z = np.zeros(T0.shape)
    for idx in np.ndindex(Z.shape):
        err = X @ np.array([T0[idx], T1[idx]]) - y
        Z[idx] = err @ err / (2 * len(y))
    return Z
