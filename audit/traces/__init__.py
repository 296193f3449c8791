"""A trace as a tree of steps on a time axis."""
