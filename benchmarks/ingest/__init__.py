"""Ingest, acknowledged on disk, beside a Python decode-and-insert loop and Phoenix."""
