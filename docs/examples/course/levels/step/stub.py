import torch


def step(model, x, y, rate):
    # *** begin ***
    pass
    # *** end ***
