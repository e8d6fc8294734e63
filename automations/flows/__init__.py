"""What people do with flows: find, save, publish, export and run them."""
