"""The schema's history. Each module `mNNN_name.py` has `statements(layout) -> list[str]`.

Every statement must be safe to run twice: a migration that was cut short is run again from its start.
A released migration is never edited.
"""
