"""What the editor asks the server about a flow that is being drawn."""
