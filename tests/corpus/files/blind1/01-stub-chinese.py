#encoding=utf8
import pandas as pd

if __name__ == "__main__":
    path = "ex1data1.txt"
    data = None
    # Read the file at `path` into `data`, with the columns Population and Profit.
    #********* begin *********#
    # 文件没有表头
    data = pd.read_csv(path, header=None)
    data.columns = ['Population', 'Profit']
    print(data.head())
    #********* end *********#
    print(data.shape)
