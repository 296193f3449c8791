"""What every layer needs: exact JSON, Redis, keys, CEL and the base of configuration."""
