import numpy as np

def normalEqn(X, y):
    inverse = np.linalg.inv(X.T.dot(X))
    theta = inverse.dot(X.T).dot(y)
    print(theta)

if __name__ == '__main__':
    d = np.loadtxt('ex1data2.txt', delimiter=',')
    normalEqn(np.insert(d[:, :2], 0, 1, axis=1), d[:, 2])
