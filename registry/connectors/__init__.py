"""Connectors speak protocols. `base` has the contract, and `errors` what they raise."""
