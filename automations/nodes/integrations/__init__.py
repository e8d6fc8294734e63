"""Other services, one module for each."""

from automations.nodes.integrations import discord, github, slack, telegram, x

__all__ = ["discord", "github", "slack", "telegram", "x"]
