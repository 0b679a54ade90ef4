"""State: its format, its lock and its journal."""
