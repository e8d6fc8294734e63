"""The site's own apps. They use only the public API, as any other app would."""
