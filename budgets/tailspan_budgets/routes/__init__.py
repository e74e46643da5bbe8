"""The API, with one module for each group of routes."""
