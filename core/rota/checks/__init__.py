"""The checks on what a member asks for. A proposal passes them too, before it is ever shown."""
