"""Evaluates a configuration, plans, and applies."""
