"""Find the students whose answers are more alike than chance would make them."""
