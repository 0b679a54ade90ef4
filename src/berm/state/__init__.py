"""State: its format, lock, journal, history and encryption, and the backends that keep it."""
