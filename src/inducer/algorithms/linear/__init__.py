"""Least squares, the elastic net and logistic regression."""
