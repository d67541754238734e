def shares(counts):
    # *** begin ***
    total = sum(counts)
    if total == 0:
        raise ValueError("there is nothing to share")
    return [count / total for count in counts]
    # *** end ***
