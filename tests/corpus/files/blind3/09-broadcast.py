import numpy as np

def cost_surface(X, y, intercepts, slopes):
    x = np.asarray(X)[:, 1]
    r = intercepts[:, None, None] + slopes[None, :, None] * x - np.ravel(y)
    return (r ** 2).mean(axis=2) / 2
