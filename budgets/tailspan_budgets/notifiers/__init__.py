"""Gets the queued messages to their receivers."""
