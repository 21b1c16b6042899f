"""The scheduler: due times, loops, expiry, the idle pause and pruning."""
