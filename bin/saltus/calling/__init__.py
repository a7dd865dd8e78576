"""From evidence to genotyped calls."""
