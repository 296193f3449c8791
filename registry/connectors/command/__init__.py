"""Runs a program from an argument list, with no shell."""
