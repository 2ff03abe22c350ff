"""The tree engine that single trees, forests and boosters share."""
