"""Floor and position estimation from smartphone traces in the competition's format."""
