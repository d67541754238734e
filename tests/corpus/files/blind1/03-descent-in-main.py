import numpy as np
import matplotlib.pyplot as plt

def mse(X, y, w):
    return ((X @ w - y) ** 2).mean() / 2

def gradient_descent(X, y, w, lr=0.01, epochs=1500):
    history = []
    for epoch in range(epochs):
        w -= lr * X.T @ (X @ w - y) / len(y)
        history.append(mse(X, y, w))
        if epoch % 100 == 0:
            print(epoch, history[-1])
    return w, history

def main():
    pop, profit = np.loadtxt('ex1data1.txt', delimiter=',', unpack=True)
    w, history = gradient_descent(np.c_[np.ones_like(pop), pop], profit, np.zeros(2))
    plt.plot(history)
    plt.show()
    input('Press enter to continue')

main()
