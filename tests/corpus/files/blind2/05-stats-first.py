import numpy as np

def featureNormalize(X):
    avg = np.average(X, axis=0)
    spread = np.std(X, axis=0)
    scaled = (X - avg) / spread
    return avg, spread, scaled

mu, sigma, Z = featureNormalize(np.loadtxt('ex1data2.txt', delimiter=',')[:, :2])
print(mu, sigma)
