def slope(x, y):
    # *** begin ***
    return (x @ y) / (x @ x)
    # *** end ***
