"""Compiling with numba, and explicit vector arithmetic."""
