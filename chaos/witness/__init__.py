"""The Django app that the harness adds to the site."""
