import numpy as np

def feature_normalize(X):
    n = X.shape[1]
    out = np.zeros(X.shape)
    means, stds = np.zeros(n), np.zeros(n)
    ### START CODE HERE ### (≈ 4 lines of code)
    for c in range(n):
        means[c] = X[:, c].mean()
        stds[c] = X[:, c].std(ddof=1)  # like Octave
        out[:, c] = (X[:, c] - means[c]) / stds[c]
    ### END CODE HERE ###
    return out, means, stds
