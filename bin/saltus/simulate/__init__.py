"""Samples with known insertions, for training, tests and the demo."""
