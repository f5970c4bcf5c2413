"""How work is run: in blocks, threads, jobs and processes; and what is kept of it."""
