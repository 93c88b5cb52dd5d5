"""Steps, presses and policies as files for other programs."""
