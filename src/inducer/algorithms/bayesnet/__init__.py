"""Discrete Bayesian networks over numbered variables and states: inference, sampling and learning."""
