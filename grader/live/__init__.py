"""A class, or one student, being served: who they are, their drafts, and their attempts."""
