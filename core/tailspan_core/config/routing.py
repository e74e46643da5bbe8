"""The classifier, routed models and the retriever."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from tailspan_core.config.edge import HeaderSecret
from tailspan_core.durations import Duration, DurationOrZero
from tailspan_core.sections import LocalPath, SecretUrl, Section, Share

Tier = Literal["trivial", "factual_rag", "complex_reasoning"]
TIERS: tuple[Tier, ...] = ("trivial", "factual_rag", "complex_reasoning")


class Route(Section):
    """Each tier names another model. A tier that is left out goes to the next larger one."""

    trivial: str | None = None
    factual_rag: str | None = None
    complex_reasoning: str
    confidence: Share = 0.9
    factual_confidence: Share = 0.7

    def models(self) -> list[str]:
        return [name for name in (self.trivial, self.factual_rag, self.complex_reasoning) if name]


class ClassifierConfig(Section):
    """Head files from `tailspan classifier train`. One that is left out is the built-in head."""

    tier: LocalPath | None = None
    intent: LocalPath | None = None


class RetrievalRules(Section):
    when: Literal["auto", "always", "never"] = "auto"
    top_k: int = Field(default=5, ge=1, le=100)
    ttl: DurationOrZero = timedelta(minutes=5)
    timeout: Duration = timedelta(seconds=2)
    caveat: str = Field(
        default="Note: the knowledge base could not be searched, so this answer may be incomplete.",
        min_length=1,
    )


class RetrievalConfig(RetrievalRules):
    url: SecretUrl
    api_key: HeaderSecret | None = None


class RoutingSettings(Section):
    classifier: ClassifierConfig | None = None
    retrieval: RetrievalConfig | None = None


class RoutingOverrides(Section):
    retrieval: RetrievalRules | None = None
