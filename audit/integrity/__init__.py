"""Whether the log is as it was written: checkpoints, verification and pruning."""
