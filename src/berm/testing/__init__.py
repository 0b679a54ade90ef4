"""Runs test files: plans and applies a module in a state of its own, checks assertions, and cleans up."""
