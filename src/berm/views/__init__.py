"""Plans, state, progress and diagnostics as text and JSON. Nothing here touches files or providers."""
