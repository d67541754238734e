"""Read the formats in which other tools' courses have their solutions and tests."""
