import numpy as np


class Logistic:
    def __init__(self, alpha, steps):
        self.alpha, self.steps = alpha, steps

    def fit(self, X, y):
        # Take `steps` steps of gradient descent on self.w.
        self.w = np.zeros(X.shape[1])
        # *** begin ***
        pass
        # *** end ***
        return self

    def probability(self, X):
        # Return each row's probability of being in class 1.
        # *** begin ***
        pass
        # *** end ***
