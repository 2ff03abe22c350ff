"""Large delimited text: its bytes into rows and fields, and a column's fields into words, numbers or times."""
