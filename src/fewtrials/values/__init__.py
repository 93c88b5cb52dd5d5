"""Value functions: a table, tile coding, a Gaussian grid and a network."""
