"""Naive Bayes: tallies of the training rows, and the scores that follow from them."""
