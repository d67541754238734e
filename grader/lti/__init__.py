"""LTI 1.3: the messages to and from an LMS. What needs the extra `lti` is imported late."""
