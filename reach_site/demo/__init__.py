"""The demo: sample backends, a configuration for them, and a few traces made by real calls."""
