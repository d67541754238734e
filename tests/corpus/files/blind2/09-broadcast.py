import numpy as np

def cost_surface(X, y, t0s, t1s):
    # 广播，不用循环
    x = np.asarray(X)[:, 1]
    y = np.asarray(y).ravel()
    r = t0s[:, None, None] + t1s[None, :, None] * x - y
    return (r ** 2).mean(axis=2) / 2
