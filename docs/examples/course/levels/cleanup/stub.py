import pandas as pd


def clean(visits):
    # Trim and title-case `city`, make `count` numeric, and drop rows whose count is not a number.
    # *** begin ***
    pass
    # *** end ***
    return visits
