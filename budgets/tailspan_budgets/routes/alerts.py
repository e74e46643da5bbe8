"""Alerts and silences."""

from fastapi import APIRouter

from tailspan_budgets.routes.callers import Editor, Viewer
from tailspan_budgets.routes.parameters import Parts, Period
from tailspan_budgets.service import Service
from tailspan_core.access import Caller
from tailspan_core.errors import NotFoundError
from tailspan_core.records.alerts import Alerts, NewSilence, Silence
from tailspan_core.sections import did_you_mean

router = APIRouter(prefix="/api/v1", tags=["alerts"])


@router.get("/alerts")
def alerts(_: Viewer, service: Parts, window: Period) -> Alerts:
    """Pending and firing alerts, those that resolved in the window, and the silences in force."""
    silences = service.silences.in_force()
    active = [alert for alert in service.book.open_alerts() if alert.status != "resolved"]
    for alert in active:
        alert.silenced_until = max(
            (silence.until for silence in silences if silence.matches(alert)), default=None
        )
    return Alerts(alerts=active, resolved=service.book.resolved_alerts(window), silences=silences)


@router.post("/silences", status_code=201)
def silence(caller: Editor, service: Parts, wanted: NewSilence) -> Silence:
    """Holds back the messages of matching alerts. One that still fires when the silence ends is sent then."""
    if wanted.interaction is not None:
        known = [interaction.name for interaction in service.history.current().interactions]
        known += [alert.interaction for alert in service.book.open_alerts()]
        if wanted.interaction not in known:
            hint = did_you_mean(wanted.interaction, known) or "."
            raise NotFoundError(f"There is no interaction {wanted.interaction!r}{hint}")
    _require_right(caller, service, wanted.interaction)
    return service.silences.add(wanted, caller.author(wanted.author))


@router.delete("/silences/{silence_id}")
def end_silence(caller: Editor, service: Parts, silence_id: str) -> Silence:
    """Ends a silence early."""
    silence = service.silences.get(silence_id)
    _require_right(caller, service, silence.interaction)
    return service.silences.end(silence, caller.name)


def _require_right(caller: Caller, service: Service, interaction: str | None) -> None:
    if interaction is None:
        caller.require_owner(None, "a silence of every interaction")
    else:
        caller.require_owner(service.owner_of(interaction), f"the interaction {interaction!r}")
