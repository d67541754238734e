"""Which students' answers are more alike than chance would make them."""
