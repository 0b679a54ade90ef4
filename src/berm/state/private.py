"""An object's private data, in which berm may keep keys of its own."""

from typing import Any

from berm.values import load_json


def private_document(private: bytes) -> dict[str, Any] | None:
    """None for data in a form of the plugin's own."""
    try:
        document = load_json(private) if private else None
    except ValueError:
        return None
    return {} if document is None else document if isinstance(document, dict) else None
