"""When two class names are one class."""

import re
import unicodedata
from collections.abc import Iterable

_SPACING = re.compile(r"[\s_]+|(?<=[^\W_])-(?=[^\W_])")


def canonical(name: str) -> str:
    """The key by which names are compared: "No Parking", "no-parking" and "no_parking" all give the last."""
    return _SPACING.sub("_", unicodedata.normalize("NFKC", name).strip().casefold())


class Spellings:
    """Gives each class one spelling: that of `known` if it is there, and otherwise the first that is met."""

    def __init__(self, known: Iterable[str] = ()):
        self._by_key = {canonical(name): name for name in reversed(list(known))}

    def __call__(self, name: str) -> str:
        return self._by_key.setdefault(canonical(name), name)
