"""What the forests see of each candidate."""
