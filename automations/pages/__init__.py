"""Pages for people who need not be staff."""
