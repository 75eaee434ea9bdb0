"""The form that `robust` takes on a walking survey."""
