import matplotlib.pyplot as plt


def plotData(x, y):
    # 画出 (x, y) 的散点图，并给两个坐标轴加上标签。
    #********* begin *********#
    pass
    #********* end *********#


def plotLinearFit(x, y, y_):
    # 画出同样的散点图，再画出经过预测值 (x, y_) 的直线，并加上图例。
    #********* begin *********#
    pass
    #********* end *********#
