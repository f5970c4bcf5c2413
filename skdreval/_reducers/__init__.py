"""Other libraries' reduction methods, made to behave."""
