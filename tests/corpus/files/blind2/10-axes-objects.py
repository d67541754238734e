import matplotlib.pyplot as plt

def _base(x, y):
    fig, ax = plt.subplots(figsize=(8, 5))
    ax.plot(x, y, 'rx', ms=8, label='训练数据')
    ax.set(xlabel='人口', ylabel='利润')
    return ax

def plot_data(x, y):
    _base(x, y)
    plt.show()

def plot_linear_fit(x, y, pred):
    ax = _base(x, y)
    ax.plot(x, pred, label='拟合')
    ax.legend(loc=2)
    plt.show()
