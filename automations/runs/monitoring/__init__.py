"""How the queue is doing: health, metrics, the overview and traces."""
