"""Rebuilds the prior from face data. The only package that uses torch."""
