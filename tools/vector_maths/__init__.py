"""Derives the coefficients of the vector maths, and measures its error."""
