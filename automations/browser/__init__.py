"""Actions on web pages: one interpreter, over the server's Chromium or a user's own browser."""
