"""The HTTP side: one table of routes over plain functions, and how requests reach them."""
