"""Models that are defined at run time, and their records."""
