"""Single units and layered networks."""
