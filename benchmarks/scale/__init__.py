"""Features at a usual size and at ten times it, through the interfaces that people use. Also a Django app."""
