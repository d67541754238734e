import numpy as np

def featureNormalize(data):
    avg = np.average(data, axis=0)
    dev = np.std(data, axis=0)
    scaled = (data - avg) / dev
    return avg, dev, scaled

if __name__ == '__main__':
    print(featureNormalize(np.array([[1., 20], [2, 50], [6, 20]])))
