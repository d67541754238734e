"""From a level and a submission to a result: asking, comparing, scoring and saying why."""
