"""Compares each agent's last hour with its own history."""
