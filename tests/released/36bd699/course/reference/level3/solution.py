import matplotlib.pyplot as plt


def draw(heights):
    # *** begin ***
    plt.plot(range(len(heights)), heights)
    # *** end ***


# *** begin ***
print("hello", input())
# *** end ***
