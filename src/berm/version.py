"""berm's own version, and the OpenTofu release whose language and formats it follows."""

__version__ = "0.2.0"
LANGUAGE_VERSION = "1.11.5"
