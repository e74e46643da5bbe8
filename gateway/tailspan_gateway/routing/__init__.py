"""Which model answers, and with what context: the encoder, the classifier, tiers and retrieval."""
