"""Infrastructure as code for OpenStack."""
