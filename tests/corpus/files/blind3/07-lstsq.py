from numpy.linalg import lstsq

def normal_eqn(A, b):
    coef, *_ = lstsq(A, b, rcond=None)
    print('theta =', coef)
    return coef
