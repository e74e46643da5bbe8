"""Tells apart two questions that an encoder finds alike but that need different answers."""
