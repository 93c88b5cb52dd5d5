"""Measures cases on many seeds, on this machine or a cluster, and keeps the results."""
