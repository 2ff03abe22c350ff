"""What can be promised about a fitted model: bounds on its error, and sets and intervals that cover the truth."""
