"""What the load benchmarks share: a backend, a load generator, the gateway and its peers."""
