"""The mailwatch: inboxes watched, and their mail recorded."""
