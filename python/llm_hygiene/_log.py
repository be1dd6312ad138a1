"""The library's logger. No line holds model text."""

import logging

from ._native import Turn

logger = logging.getLogger("llm_hygiene")

_MAX_LOGGED_REASONS = 256
_logged: set[str] = set()


def log_once(message: str) -> None:
    if message not in _logged and len(_logged) < _MAX_LOGGED_REASONS:
        _logged.add(message)
        logger.warning("%s", message)


def log_unfiltered(reason: str) -> None:
    """Logs each reason once."""
    log_once(f"response passed unfiltered: {reason}")


def log_turn(turn: Turn) -> None:
    place = "api=%s model=%.100r attempt=%d"
    facts = turn.api, turn.model, turn.attempt
    if turn.outcome == "dead":
        logger.warning(f"dead turn: {place} reason=%s", *facts, turn.dead_reason)
    elif turn.outcome == "rescued" and logger.isEnabledFor(logging.INFO):
        found = len(turn.calls), turn.dialect, ",".join(turn.repairs) or None
        logger.info(f"rescued: {place} calls=%d dialect=%s repairs=%s", *facts, *found)
