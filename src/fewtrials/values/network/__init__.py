"""A feed-forward network, its optimisers, and the value function made of them."""
