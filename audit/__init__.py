"""What happened: the journal, chained records, masking, traces and baselines."""
