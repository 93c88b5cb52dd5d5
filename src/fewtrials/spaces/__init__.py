"""Gymnasium's spaces as agents see them: a vector of numbers, and an action's index."""
