"""What all of the staff's pages share, and those about one person."""
