"""Keystone v3."""

from ..api import Service
from . import credentials, directory, login

SERVICE = Service(login.routes, directory.routes, credentials.routes, credentials.rule_routes)
