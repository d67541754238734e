"""The pages that show the whole class as it works."""
