import matplotlib.pyplot as plt

def plotData(x, y):
    plt.scatter(x, y, c='r', marker='x', label='data')
    plt.xlabel('Population')
    plt.xlabel('Profit')

def plotLinearFit(x, y, y_):
    plotData(x, y)
    plt.plot(x, y_, label='Linear regression')
    plt.legend()
    plt.show()
