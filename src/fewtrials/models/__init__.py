"""Tasks fitted to stored steps."""
