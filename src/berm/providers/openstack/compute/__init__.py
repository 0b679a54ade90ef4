"""Servers and what they are made from: Nova, Cinder and Glance."""
