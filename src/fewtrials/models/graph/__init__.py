"""A fitted task whose states repeat exactly: a graph, with rules for what is untried."""
