"""Work out why an answer is wrong, and say so in findings."""
