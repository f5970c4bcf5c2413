"""Verdicts on anyone's clusters and pictures."""
