"""Measures detection accuracy against labels."""
