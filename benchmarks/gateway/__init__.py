"""What the gateway adds to a request, beside a bare relay, LiteLLM and Portkey."""
