"""Signal-independent schemes for splitting a survey."""
