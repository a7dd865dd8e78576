"""Calling without a library, after TranSurVeyor."""
