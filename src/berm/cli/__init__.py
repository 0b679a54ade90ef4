"""The command line: arguments in, the API called, a view chosen, an exit code out."""
