"""Where the sandbox keeps its cloud and its states."""

SANDBOX_FOLDER = ".berm-sandbox"
