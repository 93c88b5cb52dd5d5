"""What a run remembers: its steps, episodes and presses."""
