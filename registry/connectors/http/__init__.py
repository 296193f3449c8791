"""Calls an HTTP API."""
