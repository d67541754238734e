import matplotlib.pyplot as plt


def draw(heights):
    # *** begin ***
    pass
    # *** end ***


# *** begin ***
pass
# *** end ***
