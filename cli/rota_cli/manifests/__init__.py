"""Routines, agents, skills and connections as YAML files: reading them, and writing them."""
