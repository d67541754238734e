import pandas as pd

if __name__ == "__main__":
    path = "ex1data1.txt"
    data = None
    # Read the file at `path` into `data`, with the columns Population and Profit.
    #********* begin *********#
    data = pd.read_csv(path, names=['Population', 'Profit'])
    data = data.head()  # 看一下数据
    #********* end *********#
    print(data.shape)
