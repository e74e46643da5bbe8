"""The response cache. Only `semantic/` needs numpy, and it is imported only where a mode asks for it."""
