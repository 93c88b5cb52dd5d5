"""TAMER+RL (Knox and Stone, 2010): eight ways to use Ĥ, against SARSA(λ) and TAMER alone."""
