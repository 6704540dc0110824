"""Every setting that changes what the engine decides."""

from dataclasses import dataclass, fields

from gazear.records.errors import InputError

_UPPER_LIMITS = {"threshold": 1.0, "margin_deg": 20.0, "hysteresis_deg": 20.0, "fixation_radius_deg": 20.0}


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    margin_deg: float = 1.5
    """Gaze this close to an object hits it. Head-mounted trackers err by 1 to 2°."""
    hysteresis_deg: float = 1.0
    """Gaze may stray this much further without leaving an open session."""
    min_dwell_s: float = 0.2
    """Time on an object before a session starts."""
    glance_s: float = 0.3
    """Time that gaze may spend elsewhere within a session."""
    blink_s: float = 0.6
    """Time that gaze may be lost, or samples missing, within a session."""
    object_lost_s: float = 1.0
    """Time that the object may be out of sight within a session."""
    progress_interval_s: float = 0.1
    """Time between `dwell_progress` events, and so between scores."""
    fixation_radius_deg: float = 1.0
    history_half_life_s: float = 120.0
    reaction_s: float = 0.3
    """A session younger than this cannot have prompted a press, so the one before it is labelled."""
    press_grace_s: float = 1.0
    """How long after a session's end a press still labels it."""
    delay_s: float = 1.0
    """Time into a session before the model first scores it."""
    threshold: float = 0.6
    """The probability at which `relevant` fires."""
    cooldown_s: float = 30.0
    """Time after `relevant` in which the same object does not fire again."""
    content_timeout_s: float = 0.5
    """How long `relevant` waits for its content before it fires without."""
    content_cache_s: float = 60.0
    """How long an object's content is used again before it is fetched anew."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            value, limit = getattr(self, name), _UPPER_LIMITS.get(name, 1e6)
            if not isinstance(value, int | float) or not 0 <= value <= limit:
                raise InputError(f"{name} must be a number from 0 to {limit:,.0f}, not {value!r}.")
