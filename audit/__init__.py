"""What happened: the journal, chained records, masking, rollups and traces."""
