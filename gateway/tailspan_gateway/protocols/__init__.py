"""What the gateway knows of each wire protocol. It forwards the original bytes and reads a copy."""
