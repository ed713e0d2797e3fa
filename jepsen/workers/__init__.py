"""Programs that call a client library for the harness. clients.py has their protocol."""
