"""The networks, losses and recipes of the two-stage paper."""
