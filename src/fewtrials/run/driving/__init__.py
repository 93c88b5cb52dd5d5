"""What takes the steps: drivers for an environment, a rig, and the arena of evaluation."""
