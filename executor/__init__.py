"""The life of a call. Start reading at `pipeline`."""
