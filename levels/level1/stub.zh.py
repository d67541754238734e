import pandas as pd

if __name__ == "__main__":
    path = "ex1data1.txt"
    data = None
    # 把 path 所指的文件读入 data，两列依次为 Population 和 Profit。
    #********* begin *********#
    pass
    #********* end *********#
    print(data.shape)
