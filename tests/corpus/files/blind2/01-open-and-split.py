import pandas as pd

rows = []
with open('ex1data1.txt') as fh:
    for ln in fh:
        if ln.strip():
            rows.append(ln.strip().split(','))
data = pd.DataFrame(rows, columns=['Population', 'Profit'])
print(data.shape)
