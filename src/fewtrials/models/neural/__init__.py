"""A network model of a task, for steps too many or too rough for the small models."""
