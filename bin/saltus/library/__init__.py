"""Matching sequence to the TE library."""
