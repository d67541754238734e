import numpy as np


def featureNormalize(X):
    # X 是二维数组，每行一个样本，每列一个特征。
    X_norm = mu = sigma = None
    # 把 mu 和 sigma 设为每一列的均值和标准差，把 X_norm 设为缩放后的 X。
    #********* begin *********#
    pass
    #********* end *********#
    return X_norm, mu, sigma
