import matplotlib.pyplot as plt


def plotData(x, y):
    # Draw the points (x, y) as a scatter, and label both axes.
    #********* begin *********#
    pass
    #********* end *********#


def plotLinearFit(x, y, y_):
    # Draw the same, then the line through the predictions (x, y_), and a legend.
    #********* begin *********#
    pass
    #********* end *********#
