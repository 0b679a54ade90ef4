"""The wording of progress, which the text and JSON reporters share."""

from berm.engine.events import Progress, Provisioning

WAITING_FOR_LOCK = "Acquiring state lock. This may take a few moments..."
SPARED = "Kept, since the values that would have replaced it are unchanged"

# What an activity is called while it runs, and once it has ended.
Wording = tuple[str, str]
WORDINGS: dict[str, Wording] = {
    "create": ("Creating", "Creation"),
    "update": ("Modifying", "Modifications"),
    "delete": ("Destroying", "Destruction"),
}
EPHEMERAL_WORDINGS: dict[str, Wording] = {
    "open": ("Opening", "Open"),
    "renew": ("Renewing", "Renew"),
    "close": ("Closing", "Close"),
}


def id_suffix(event: Progress) -> str:
    return f" [id={event.id}]" if event.id else ""


def duration(seconds: float) -> str:
    """Such as "1m10s"."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes}m{rest}s" if hours else f"{minutes}m{rest}s" if minutes else f"{rest}s"


def describe(event: Progress, wording: Wording, running_id: str = "") -> str:
    """What follows the address."""
    verb, noun = wording
    if event.stage == "started":
        return f"{verb}...{id_suffix(event)}"
    elapsed = duration(event.seconds)
    if event.stage == "running":
        id = f"id={running_id}, " if running_id else ""
        return f"Still {verb.lower()}... [{id}{elapsed} elapsed] {event.situation}".rstrip()
    if event.stage == "failed":
        return f"{noun} errored after {elapsed}"
    return f"{noun} complete after {elapsed}{id_suffix(event) if event.activity != 'delete' else ''}"


def output_lines(event: Provisioning) -> list[str]:
    """A carriage return starts a new line, so that a progress bar cannot overwrite what came before."""
    return [line.rstrip() for line in event.line.replace("\r", "\n").split("\n") if line.strip()]
