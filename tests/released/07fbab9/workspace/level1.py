def spread(values):
    """The largest value less the smallest.

    # The list is never empty.
    """
    # *** begin ***
    return max(values)
    # *** end ***
