"""Judges a history, and shares no logic with the broker or the clients."""
