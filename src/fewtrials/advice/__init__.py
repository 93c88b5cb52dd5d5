"""A person's feedback: credit, the model of it, and ways to combine it with reward."""
