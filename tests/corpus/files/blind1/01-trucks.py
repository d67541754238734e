import pandas as pd
import matplotlib.pyplot as plt

cols = ['Profit', 'Population']
data = pd.read_csv('ex1data1.txt', names=cols)
print(data.describe())
plt.scatter(data.Population, data.Profit)
plt.show()
