"""The classifier, routed models and the retriever."""

from datetime import timedelta
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr

from tailspan_core.durations import Duration, DurationOrZero
from tailspan_core.yaml_files import Section


class Route(Section):
    """Each tier names another model. A tier that is left out goes to the next larger one."""

    trivial: str | None = None
    factual_rag: str | None = None
    complex_reasoning: str
    confidence: float = Field(default=0.9, ge=0, le=1)
    factual_confidence: float = Field(default=0.7, ge=0, le=1)

    def models(self) -> list[str]:
        return [name for name in (self.trivial, self.factual_rag, self.complex_reasoning) if name]


class Classifier(Section):
    """Head files from `tailspan classifier train`. One that is left out is the built-in head."""

    tier: Path | None = None
    intent: Path | None = None


class RetrievalRules(Section):
    when: Literal["always", "factual", "never"] | None = None
    url: str | None = Field(default=None, pattern=r"^https?://")
    top_k: int = Field(default=5, ge=1, le=100)
    ttl: DurationOrZero = timedelta(minutes=5)
    timeout: Duration = timedelta(seconds=2)
    caveat: str = Field(
        default="Note: the knowledge base could not be searched, so this answer may be incomplete.",
        min_length=1,
    )


class Retrieval(RetrievalRules):
    url: str = Field(pattern=r"^https?://")
    api_key: SecretStr | None = None
    interactions: dict[str, RetrievalRules] = Field(default_factory=dict)


class RoutingConfig(Section):
    classifier: Classifier | None = None
    retrieval: Retrieval | None = None
