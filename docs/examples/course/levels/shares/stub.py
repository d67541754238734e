def shares(counts):
    # *** begin ***
    pass
    # *** end ***
