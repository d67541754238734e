import numpy as np

def featureNormalize(X):
    mu, sigma = X.mean(axis=0), X.std(axis=0)
    Z = (X - mu) / sigma
    return mu, sigma, Z
