"""Read what a failed test checked, and with which values, from the frames of its error."""
