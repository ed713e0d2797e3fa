"""What goes wrong on purpose. A fault is a context manager that lasts as long as it does."""
