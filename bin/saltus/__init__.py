"""Saltus finds and genotypes transposable element (TE) insertions in short reads."""

__version__ = "0.1.0"
