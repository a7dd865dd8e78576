"""Training the forests."""
