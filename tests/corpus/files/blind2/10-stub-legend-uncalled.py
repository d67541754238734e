import matplotlib.pyplot as plt


def plotData(x, y):
    # Draw the points (x, y) as a scatter, and label both axes.
    #********* begin *********#
    plt.scatter(x, y, c='r', marker='x', label='data')
    plt.xlabel('Population')
    plt.ylabel('Profit')
    #********* end *********#


def plotLinearFit(x, y, y_):
    # Draw the same, then the line through the predictions (x, y_), and a legend.
    #********* begin *********#
    plotData(x, y)
    plt.plot(x, y_, label='fit')
    plt.legend
    #********* end *********#
