"""Column names, matched the way people type them."""

import re
import unicodedata
from collections.abc import Sequence

from uqbench.errors import UsageError, suggestion


def tidy(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def loose(name: object) -> str:
    """The same for names that differ only in case or spaces."""
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def find(name: object, names: Sequence[str], where: str) -> str:
    """The column meant: by exact name, then loosely, then without its unit, then by number."""
    for same in (
        lambda other: other == tidy(name),
        lambda other: loose(other) == loose(name),
        lambda other: loose(re.sub(r"[(\[].*[)\]]$", "", other)) == loose(name),
    ):
        if len(matches := [other for other in names if same(other)]) == 1:
            return matches[0]
        if matches:
            options = " and ".join(f'"{match}"' for match in matches)
            raise UsageError(f'in {where}, "{name}" could mean {options}; give the exact name')
    if re.fullmatch(r"-?[1-9][0-9]*", str(name)) and abs(k := int(str(name))) <= len(names):
        return names[k - (k > 0)]
    raise UsageError(f'{where} has no column "{name}"; {suggestion(str(name), names)}')


def find_all(lists: Sequence[object], names: Sequence[str], where: str) -> list[str]:
    """The columns named in comma-separated lists. A name may itself hold commas."""
    known, found = {loose(name) for name in names}, []
    for text in lists:
        parts = str(text).split(",")
        while parts:
            ends = range(len(parts), 0, -1)
            end = next((k for k in ends if loose(",".join(parts[:k])) in known), 1)
            if (name := ",".join(parts[:end])).strip():
                found.append(find(name, names, where))
            parts = parts[end:]
    return list(dict.fromkeys(found))
