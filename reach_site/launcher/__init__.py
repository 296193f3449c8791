"""What `reach up` is made of."""
