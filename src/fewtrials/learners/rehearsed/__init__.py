"""Policies that are found by rehearsing in a fitted numeric model."""
