"""The one exception that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class KrigflowError(ValueError):
    """A mistake that the user can mend. The message names the file, the place, the cause and the mend."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The mend for a misspelt name: the nearest known one, or else a list of them."""
    known = list(known)
    if nearest := get_close_matches(word, known, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(known[:20])}{', ...' * (len(known) > 20)}."
