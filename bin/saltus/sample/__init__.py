"""One sample from evidence to calls, by either method or both."""
