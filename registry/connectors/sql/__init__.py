"""Runs stored statements and free-form queries on PostgreSQL and MySQL."""
