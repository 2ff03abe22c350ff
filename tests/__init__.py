"""A real package, so that no installed one that is also called `tests` can shadow it."""
