import numpy as np


def cluster(points, k):
    # *** begin ***
    pass
    # *** end ***
