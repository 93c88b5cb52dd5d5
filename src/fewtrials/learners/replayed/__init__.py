"""State values learned from replayed and imagined steps, and acting by look-ahead."""
