from matplotlib import pyplot

def plotData(x, y):
    pyplot.figure()
    pyplot.plot(x, y, 'r')
    pyplot.xlabel('City size')
    pyplot.ylabel('Profit')
    pyplot.show()

def plotLinearFit(x, y, y_):
    pyplot.figure()
    pyplot.plot(x, y, 'ro', x, y_, 'b-')
    pyplot.xlabel('City size')
    pyplot.ylabel('Profit')
    pyplot.legend(['Cities', 'Regression'])
    pyplot.show()
