def bmi(weight, height):
    #********* Begin *********#
    return weight / height**2
    #********* End *********#
