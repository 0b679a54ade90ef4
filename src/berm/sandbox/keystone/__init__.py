"""Keystone v3."""

from ..api import Service
from . import directory, login

SERVICE = Service(login.routes, directory.routes)
