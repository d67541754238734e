import pandas as pd

# *** begin ***
table = pd.read_csv("points.txt", names=["x", "y"])
# *** end ***


def summary(numbers):
    # *** begin ***
    return set(numbers), {"largest": max(numbers), "kind": "whole"}
    # *** end ***
