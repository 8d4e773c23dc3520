"""Estimation: row blocks and arrays in, arrays out."""
