def bmi(weight, height):
    #********* Begin *********#
    pass
    #********* End *********#
