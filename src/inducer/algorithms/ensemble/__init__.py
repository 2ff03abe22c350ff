"""Ensembles of trees: forests and boosting."""
