import numpy as np


class Logistic:
    def __init__(self, alpha, steps):
        self.alpha, self.steps = alpha, steps

    def fit(self, X, y):
        # Take `steps` steps of gradient descent on self.w.
        self.w = np.zeros(X.shape[1])
        # *** begin ***
        for _step in range(self.steps):
            self.w -= self.alpha * X.T @ (self.probability(X) - y) / len(y)
        # *** end ***
        return self

    def probability(self, X):
        # Return each row's probability of being in class 1.
        # *** begin ***
        return 1 / (1 + np.exp(-X @ self.w))
        # *** end ***
