from bmi import bmi

weight, height = map(float, input().split())
print(f"BMI: {bmi(weight, height):.1f}")
