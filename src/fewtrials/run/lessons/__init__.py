"""A run's side of advice: presses, their timing, and advice that was given."""
