"""How work is run: in blocks, threads, jobs and processes; and what is kept of it."""

from skdreval._runtime.forks import keep_forks_working

keep_forks_working()
