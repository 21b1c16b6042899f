"""The peers, each set up as its users run it. Run one as a module, with a role."""
