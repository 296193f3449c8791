"""Forms that are built from specs, so that a new setting or connector needs no form of its own."""
