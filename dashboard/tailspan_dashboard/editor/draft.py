"""An unsaved edit of one interaction. It changes only the fields that it is told to, and keeps the rest."""

from dataclasses import dataclass, field
from typing import Any, Self
from uuid import uuid4

from pydantic import ValidationError

from tailspan_core.budget import OBJECTIVES, Budget, Interaction
from tailspan_core.records.budgets import Budgets, Preview
from tailspan_core.yaml_files import describe

Fields = dict[str, Any]

_ENDLESS = "36500d"
_LABELS = {"name": "a name", "owner": "an owner", "budget": "a budget"}


def as_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _new_id() -> str:
    return uuid4().hex


@dataclass
class Draft:
    """Fields are as in `budgets.yaml`. Stages have ids, so that their widgets follow them when they move."""

    base: Budgets
    replaces: str | None
    fields: Fields
    stages: dict[str, Fields]
    id: str = field(default_factory=_new_id)
    touched: bool = False
    removed: bool = False
    preview: Preview | None = None

    @classmethod
    def of(cls, base: Budgets, start: Interaction | None, replaces: str | None) -> Self:
        fields = _fields_of(start) if start else {}
        stages = {_new_id(): stage for stage in fields.pop("stages", [])}
        return cls(base, replaces, fields, stages, touched=replaces is None)

    def set(self, key: str, value: object) -> None:
        self._put(self.fields, key, value)

    def set_match(self, key: str, value: object) -> None:
        match = dict(self.fields.get("match", {}))
        self._put(match, key, value)
        self.set("match", match or None)

    def set_stage(self, stage_id: str, key: str, value: Any) -> None:
        stage = self.stages[stage_id]
        if key == "name":
            self._rename_partner(stage.get("name"), value)
        self._put(stage, key, value)

    def add_stage(self) -> None:
        self.stages[_new_id()] = {}
        self._touch()

    def remove_stage(self, stage_id: str) -> None:
        self._rename_partner(self.stages.pop(stage_id, {}).get("name"), None)
        self._touch()

    def move_stage(self, stage_id: str, places: int) -> None:
        order = list(self.stages)
        position = max(order.index(stage_id) + places, 0)
        order.remove(stage_id)
        order.insert(position, stage_id)
        self.stages = {key: self.stages[key] for key in order}
        self._touch()

    def adopt(self, suggestion: Interaction) -> None:
        """Takes its targets and stages. A stage of the same name only gets the new budget."""
        suggested = _fields_of(suggestion)
        for objective in OBJECTIVES:
            self.set(objective, suggested.get(objective))
        own = {stage.get("name"): stage for stage in self.stages.values()}
        self.stages = {
            _new_id(): own.get(stage["name"], stage) | {"budget": stage["budget"]}
            for stage in suggested.get("stages", [])
        }
        for dropped in own.keys() - {stage.name for stage in suggestion.stages}:
            self._rename_partner(dropped, None)
        self.id = _new_id()

    def remove(self) -> None:
        self.removed = True
        self._touch()

    def budget(self) -> Budget:
        """The base's budget with this edit in it. Raises `ValidationError`."""
        edited = [] if self.removed else [{**self.fields, "stages": list(self.stages.values())}]
        interactions: list[Any] = []
        for interaction in self.base.interactions:
            interactions += edited if interaction.name == self.replaces else [interaction]
        return Budget.model_validate({"interactions": interactions + ([] if self.replaces else edited)})

    def problems(self) -> list[str]:
        if not self.removed and (gaps := self._gaps()):
            return gaps
        try:
            self.budget()
        except ValidationError as error:
            return [describe(detail) for detail in error.errors()]
        return []

    def outline(self) -> Interaction | None:
        """The stages so far under an endless target, so that they add up even when they do not fit."""
        usable = [stage for stage in self.stages.values() if "name" in stage and "budget" in stage]
        stages = [{"owner": "none", "span": "*", **stage} for stage in usable]
        try:
            targets = dict.fromkeys(OBJECTIVES, _ENDLESS)
            return Interaction.model_validate({"name": "draft", "owner": "none", "stages": stages, **targets})
        except ValidationError:
            return None

    def _gaps(self) -> list[str]:
        gaps = [
            f"The interaction needs {_LABELS[key]}." for key in ("name", "owner") if key not in self.fields
        ]
        for number, stage in enumerate(self.stages.values(), 1):
            missing = [label for key, label in _LABELS.items() if key not in stage]
            gaps += [f"Stage {stage.get('name', number)} needs {label}." for label in missing]
        return gaps

    def _rename_partner(self, old: str | None, new: str | None) -> None:
        for stage in self.stages.values():
            if old in (partners := as_list(stage.get("alongside"))):
                renamed = [new if partner == old else partner for partner in partners]
                self._put(stage, "alongside", [partner for partner in renamed if partner])

    def _put(self, fields: Fields, key: str, value: object) -> None:
        if value:
            fields[key] = value
        else:
            fields.pop(key, None)
        self._touch()

    def _touch(self) -> None:
        self.touched, self.preview = True, None


def _fields_of(interaction: Interaction) -> Fields:
    return interaction.model_dump(mode="json", exclude_defaults=True)
