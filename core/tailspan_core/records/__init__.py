"""The JSON that the API, the CLI and the dashboard exchange."""
