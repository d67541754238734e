import pandas as pd

# *** begin ***
pass
# *** end ***


def summary(numbers):
    # *** begin ***
    pass
    # *** end ***
