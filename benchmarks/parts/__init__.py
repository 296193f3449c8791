"""The parts of `benchmarks.features`. Each has `timings(site, scale)`, for scales 1 and 10."""
