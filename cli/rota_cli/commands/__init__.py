"""One module for each command or group of commands.

Every module here is imported to print `rota --help`, so each imports what is slow to load (the
core, httpx, Rich) inside the command that uses it.
"""
