"""The providers that ship with berm."""
