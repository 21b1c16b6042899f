"""The runner: admission, leases, agents and their tools."""
