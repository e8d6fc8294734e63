"""The one place that says yes or no."""
