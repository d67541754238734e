import numpy as np

def normal_eqn(A, b):
    coef, *_ = np.linalg.lstsq(A, b, rcond=None)
    return coef

def main():
    d = np.loadtxt(r'D:\ml\ex1\ex1data2.txt', delimiter=',')
    print(normal_eqn(np.c_[np.ones(len(d)), d[:, :2]], d[:, 2]))

if __name__ == '__main__':
    main()
