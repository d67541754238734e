import numpy as np

def cost_surface(X, y, intercepts, slopes):
    # 用广播一次算完
    pred = intercepts[:, None, None] + slopes[None, :, None] * X[:, 1]
    return ((pred - y) ** 2).mean(axis=2) / 2
