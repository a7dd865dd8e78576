"""Known events: derived from assemblies, and compared with calls."""
