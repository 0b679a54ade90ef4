"""berm from Python. `Workspace` wires configuration, state, providers and engine together."""
