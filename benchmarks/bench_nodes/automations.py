import automations
from automations.nodes.data import SetSettings
from automations.values import Json


@automations.node("bench.committed_set", effect="external")
def committed_set(ctx: automations.Context, settings: SetSettings) -> dict[str, Json]:
    """core.set, but declared external, so that each step is committed before the next starts."""
    return settings.values
