def slope(x, y):
    # *** begin ***
    return (x @ x) / (x @ y)
    # *** end ***
