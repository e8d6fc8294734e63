"""The `automations` command, which is also `manage.py automations`."""
