"""Pure functions from spans to verdicts: no I/O and no clock."""
