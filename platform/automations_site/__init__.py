"""A ready-made Django project around the app, for those who have none of their own."""
