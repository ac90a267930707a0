"""Reverse-mode differentiation of whole models, traced as they run or built as a named graph."""
