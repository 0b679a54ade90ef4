"""Writes configuration for objects that a provider has discovered."""
