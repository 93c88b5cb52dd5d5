"""How a run is kept in its file."""
