"""Input checks and plumbing. Imports nothing else from the package."""

from skdreval._base.forks import keep_forks_working

keep_forks_working()
