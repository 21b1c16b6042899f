"""One module for each part of the console. Each adds its pages to its `routes`."""
