"""The language's built-in functions. A family's module is imported when one of its functions is first called."""

from berm.functions.catalog import Functions, lookup_function

__all__ = ["Functions", "lookup_function"]
