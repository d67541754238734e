import matplotlib.pyplot as plt

def plot_data(pop, profit):
    fig, ax = plt.subplots(figsize=(8, 5))
    ax.plot(pop, profit, 'rx', label='训练数据')
    ax.set(xlabel='人口', ylabel='利润')
    return ax

def plot_linear_fit(pop, profit, pred):
    ax = plot_data(pop, profit)
    ax.plot(pop, pred, 'b-', label='预测')
    ax.legend(loc=2)
    plt.show()
