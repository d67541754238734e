import pandas as pd

def load(fname):
    return pd.read_table(fname, header=None, names=['Population', 'Profit'])

if __name__ == '__main__':
    data = load('ex1data1.txt')
    print(data.shape)
