"""Importers read what a backend offers. `executor.config.importing` makes tools of it."""
