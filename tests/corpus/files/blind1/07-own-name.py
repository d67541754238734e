import numpy as np

# 最小二乘法直接求解
def normal_equation(X, y):
    XtX_inv = np.linalg.inv(np.dot(X.T, X))
    return np.dot(XtX_inv, np.dot(X.T, y))

d = np.loadtxt('ex1data1.txt', delimiter=',')
print(normal_equation(np.insert(d[:, :1], 0, 1, axis=1), d[:, 1]))
