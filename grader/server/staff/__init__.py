"""What all of the staff's pages share, and the pages about one person."""
