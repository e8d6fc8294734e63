"""Running past runs through an edit, with no effect on anything, to see what it would change."""
