import numpy as np

def feature_normalize(data):
    ### START CODE HERE ### (approx. 4 lines)
    out = np.zeros(data.shape)
    means, stds = np.zeros(data.shape[1]), np.zeros(data.shape[1])
    for k, col in enumerate(data.T):
        means[k], stds[k] = col.mean(), col.std()
        out[:, k] = (col - means[k]) / stds[k]
    ### END CODE HERE ###
    return out, means, stds

houses = np.loadtxt('D:/ml/week2/ex1data2.txt', delimiter=',')
print(feature_normalize(houses[:, :2])[1])
