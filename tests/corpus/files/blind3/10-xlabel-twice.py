import matplotlib.pyplot as plt

def plotData(x, y):
    plt.plot(x, y, 'o', label='Training data')
    plt.xlabel('Population in 10,000s')
    plt.xlabel('Profit in $10,000s')

def plotLinearFit(x, y, y_):
    plotData(x, y)
    plt.plot(x, y_, label='Linear regression')
    plt.legend()
    plt.show()
