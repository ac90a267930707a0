"""Reading spec files into the model."""
