"""Grade a submission on a level: run its cases and tests, compare the outputs, and score them."""
