"""From stages and specs to the text of generated files."""
