"""The SQLite files of a results folder, and their migrations."""
