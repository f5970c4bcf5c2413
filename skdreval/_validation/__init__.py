"""Checks of users' data and parameters, optional imports, and the limits."""
