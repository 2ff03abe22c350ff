"""Nearest neighbours and local regression."""
