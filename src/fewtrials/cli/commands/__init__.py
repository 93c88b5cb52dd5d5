"""A command a module. Each imports what is slow to import only when it runs."""
