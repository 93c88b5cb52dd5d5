"""A model of a task whose observations are numbers, fitted to stored steps."""
