"""Computational learning theory: what a finite sample can promise."""

from inducer.theory.bounds import holdout_bound

__all__ = ["holdout_bound"]
