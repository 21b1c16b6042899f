"""What a run does once it has started: the agent loop, its tools, and endpoint agents."""
