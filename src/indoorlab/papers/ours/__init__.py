"""Our methods' scores and exhibits, the claims figure, and the exhibits of a user's results."""
