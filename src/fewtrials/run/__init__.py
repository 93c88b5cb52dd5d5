"""One run: its settings, its environment, its file, and logs in and out."""
