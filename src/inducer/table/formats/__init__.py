"""File formats. Each reader finds names and cells, and leaves their meaning to the table."""
