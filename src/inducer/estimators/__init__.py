"""scikit-learn estimators that adapt the algorithms to tables."""
