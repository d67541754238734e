def slope(x, y):
    # *** begin ***
    pass
    # *** end ***
