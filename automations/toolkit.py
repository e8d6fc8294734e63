"""Public. Writing nodes: types for their settings, files, and actions in a browser."""

from automations.browser.finding import browser_locator
from automations.browser.page import BrowserPage
from automations.graph.fields import Integer, Picker, SecretName, Text
from automations.nodes.browser import browser_action
from automations.runs.files import FileRef, read_file, save_file

__all__ = [
    "BrowserPage",
    "FileRef",
    "Integer",
    "Picker",
    "SecretName",
    "Text",
    "browser_action",
    "browser_locator",
    "read_file",
    "save_file",
]
