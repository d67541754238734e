import numpy as np


def featureNormalize(X):
    # X is a 2-D array with a row for each example and a column for each feature.
    X_norm = mu = sigma = None
    # Set mu and sigma to each column's mean and standard deviation, and X_norm to the scaled X.
    #********* begin *********#
    mu = X.mean(0)
    sigma = X.std(0, ddof=1)  # 和 pandas 一致
    X_norm = (X - mu) / sigma
    #********* end *********#
    return X_norm, mu, sigma
