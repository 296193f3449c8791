"""What can be called: tools, credentials, connectors, importers and search."""
