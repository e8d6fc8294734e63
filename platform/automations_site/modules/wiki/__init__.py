"""Nested Markdown pages."""
