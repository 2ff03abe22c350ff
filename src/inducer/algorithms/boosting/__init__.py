"""Histogram gradient boosting: bins, losses, histograms, splits, the grower and the loop of rounds."""
