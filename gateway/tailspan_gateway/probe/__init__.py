"""Times each target on a user's own prompts, with the proxy's code and its rules."""
