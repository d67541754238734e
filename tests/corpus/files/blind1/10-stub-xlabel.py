import matplotlib.pyplot as plt


def plotData(x, y):
    # Draw the points (x, y) as a scatter, and label both axes.
    #********* begin *********#
    plt.scatter(x, y, label='样本')
    plt.xlabel('Population')
    plt.xlabel('Profit')
    #********* end *********#


def plotLinearFit(x, y, y_):
    # Draw the same, then the line through the predictions (x, y_), and a legend.
    #********* begin *********#
    plotData(x, y)
    plt.plot(x, y_, 'r', label='拟合')
    plt.legend()
    #********* end *********#
