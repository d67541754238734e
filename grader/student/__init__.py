"""Manage a student's workspace, where they read tasks, edit files and have them graded."""
