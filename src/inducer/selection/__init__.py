"""Choosing a model and testing it honestly (`job`), then applying it to new rows (`apply`). Nothing here prints."""
