"""Saved states of an environment."""
