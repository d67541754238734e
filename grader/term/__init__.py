"""A results folder as a whole term: its assignments, its course's versions, and what is pending."""
