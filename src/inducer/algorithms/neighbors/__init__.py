"""Exact nearest neighbours, and the votes and local fits that use them."""
