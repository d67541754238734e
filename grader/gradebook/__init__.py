"""Work out a class's grades from its attempts, its policy and the teacher's adjustments."""
