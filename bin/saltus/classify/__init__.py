"""Classifying TE consensus sequences. Only this folder imports torch."""
