"""Outbound connections and their guard."""
