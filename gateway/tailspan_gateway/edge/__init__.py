"""What a request passes before it may use a model: auth, rate limits, shaping and admission."""
