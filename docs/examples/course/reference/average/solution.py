numbers = [float(word) for word in input().split()]
# Print "mean: " and the mean of the numbers.
# *** begin ***
print("mean:", sum(numbers) / len(numbers))
# *** end ***
