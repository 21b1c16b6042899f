"""Things a run needs a person to decide."""
