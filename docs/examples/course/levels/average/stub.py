numbers = [float(word) for word in input().split()]
# Print "mean: " and the mean of the numbers.
# *** begin ***
pass
# *** end ***
