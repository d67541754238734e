from numpy import loadtxt, ones, hstack, zeros
from numpy.linalg import pinv

def normal_eqn(A, b):
    theta = zeros(A.shape[1])
    ### START CODE HERE ### (about 1 line)
    theta = pinv(A.T.dot(A)).dot(A.T).dot(b)
    ### END CODE HERE ###
    return theta

def main():
    d = loadtxt('ex1data2.txt', delimiter=',')
    t = normal_eqn(hstack([ones((len(d), 1)), d[:, :2]]), d[:, 2])
    print('1650 sq ft, 3 bedrooms: $%.0f' % t.dot([1, 1650, 3]))

if __name__ == '__main__':
    main()
