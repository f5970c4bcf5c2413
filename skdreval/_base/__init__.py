"""Input checks and plumbing. Imports nothing else from the package."""
