"""The ingress: webhook calls verified, read and recorded."""
