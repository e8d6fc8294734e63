"""Nodes that ask a language model. The extra's libraries are slow to load, so only a running node imports `client`."""

from automations.nodes.ai import asking
from automations.nodes.ai.choosing import Choice, choose
from automations.nodes.ai.settings import ModelSettings

__all__ = ["Choice", "ModelSettings", "asking", "choose"]
