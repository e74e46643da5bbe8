"""The demo: a simulated provider and retriever, and traffic through the real services."""
