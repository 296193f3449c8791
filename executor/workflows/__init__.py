"""Workflows: steps over tools, each an ordinary call made as the workflow's caller."""
