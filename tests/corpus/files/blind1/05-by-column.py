import numpy as np

def feature_normalize(X):
    X_norm = X.astype(float)
    mu = np.zeros((1, X.shape[1]))
    sigma = np.zeros((1, X.shape[1]))
    # YOUR CODE HERE
    for c in range(X.shape[1]):
        mu[0, c] = np.mean(X[:, c])
        sigma[0, c] = np.std(X[:, c])
        X_norm[:, c] = (X[:, c] - mu[0, c]) / sigma[0, c]
    return X_norm, mu, sigma

houses = np.loadtxt(r'D:\ML\ex1\ex1data2.txt', delimiter=',')
print(feature_normalize(houses[:, :2])[0][:5])
