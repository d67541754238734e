import pandas as pd

if __name__ == "__main__":
    path = "ex1data1.txt"
    data = None
    # Read the file at `path` into `data`, with the columns Population and Profit.
    #********* begin *********#
    # 先读取，再改列名
    data = pd.read_csv(path, header=None)
    data = data.rename(columns={0: "Population", 1: "Profit"})
    print(data.describe())
    #********* end *********#
    print(data.shape)
