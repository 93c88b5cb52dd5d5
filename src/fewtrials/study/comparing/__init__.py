"""The parts of `compare`, from the study file to the findings."""
