"""Advice on how tools describe themselves to a model. It never stops a tool from being saved."""
