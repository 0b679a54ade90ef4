"""berm's own version, and the OpenTofu release whose language and formats it follows."""

__version__ = "0.1.0"
LANGUAGE_VERSION = "1.11.5"
