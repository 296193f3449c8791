"""Agents as tools: one agent hands work to another, which calls back under its own rules."""
