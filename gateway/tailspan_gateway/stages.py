"""Which stage of a budget holds each of the gateway's spans."""

from collections.abc import Mapping

from tailspan_core.budget import Interaction, Phase, Stage
from tailspan_core.names import SERVICE_NAME
from tailspan_gateway.tracing.spans import Value


class Stages:
    """One interaction's stages, indexed by span name as requests ask for them."""

    def __init__(self, interaction: Interaction | None, resource: Mapping[str, str]) -> None:
        self.interaction = interaction
        self._resource = resource
        self._by_name: dict[tuple[str, Phase | None], list[Stage]] = {}

    def selecting(
        self, span_name: str, phase: Phase | None = None, attributes: Mapping[str, Value] | None = None
    ) -> Stage | None:
        """The first stage listed that selects the span, or that phase of it."""
        if self.interaction is None:
            return None
        stages = self._by_name.get((span_name, phase))
        if stages is None:
            service = self._resource[SERVICE_NAME]
            stages = self._by_name[span_name, phase] = [
                stage
                for stage in self.interaction.stages
                if stage.phase == phase and stage.selects_name(service, span_name)
            ]
        for stage in stages:
            if all(self._text(attributes or {}, key) == value for key, value in stage.attributes.items()):
                return stage
        return None

    def _text(self, attributes: Mapping[str, Value], key: str) -> str | None:
        value = attributes.get(key)
        if value is None:
            return self._resource.get(key)
        return str(value).lower() if isinstance(value, bool) else str(value)
