"""The contracts of agents and tasks, and the one loop that joins them."""
