"""Other services, one module for each."""
