"""An app with nodes of its own, as a project would write them."""
