"""Fetching modules and provider plugins, into the folders and the lock file that the peers use."""
