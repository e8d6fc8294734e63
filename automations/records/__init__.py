"""The project's own data, as far as flows may see and change it."""
