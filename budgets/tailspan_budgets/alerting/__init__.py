"""From figures to alerts: the rules, the state machine, and who is told."""
