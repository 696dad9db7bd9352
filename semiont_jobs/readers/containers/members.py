"""What a container holds, what its members are called, and how much of them may be unpacked."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from semiont_jobs.readers.declines import too_large

CHUNK_BYTES = 2**20
MAX_NAME_CHARACTERS = 240

MAX_RATIO = 50
"""How many times its size an archive may unpack to. Text packs to a quarter, and logs to a twentieth."""
PACKED_BYTES_A_PART = 4
SPARE_BYTES = 60_000_000
SPARE_PARTS = 2000
RESERVE_BYTES = 20_000_000
"""Extra room for the file's own small members, so that they are still read after a bomb among them."""
RESERVE_PARTS = 2000

_UNSAFE = ("Cc", "Cf", "Cs", "Zl", "Zp")


@dataclass(frozen=True)
class Member:
    name: str
    """The name as the container has it, which is not to be trusted."""
    chunks: Callable[[], Iterator[bytes]] | None
    """Its bytes, until the next member is asked for. None for a link or a device."""
    size: int | None = None
    packed_size: int | None = None


class Names:
    """Gives the members of one container distinct names that are harmless in a path or on a terminal."""

    def __init__(self) -> None:
        self._uses: dict[str, int] = {}

    def __contains__(self, raw: str) -> bool:
        return harmless(raw) in self._uses

    def give(self, raw: str) -> str:
        name = first = harmless(raw)
        suffix = PurePosixPath(first).suffix
        while name in self._uses:
            self._uses[first] += 1
            name = f"{first.removesuffix(suffix)} ({self._uses[first]}){suffix}"
        self._uses[name] = 1
        return name


def harmless(raw: str) -> str:
    name = raw[-MAX_NAME_CHARACTERS:].replace("\\", "/")
    if not name.isprintable():
        name = "".join(_escaped(one) if unicodedata.category(one) in _UNSAFE else one for one in name)
    steps = [step.strip() for step in name.split("/")]
    name = "/".join("__" if step == ".." else step for step in steps if step not in ("", "."))
    # `!/` would pass for another level of container.
    name = name.replace("!/", "%21/")[-MAX_NAME_CHARACTERS:].lstrip("/")
    return name or "unnamed"


def check_unpacked(size: int, limit: int) -> None:
    """Refuse an archive that takes too much unpacking, which counts the members that are passed over."""
    if size > limit:
        raise too_large(
            f"it unpacks to more than the limit of {limit // 10**6:,} MB for its packed size. "
            "If you trust it, unpack it and name the folder."
        )


def is_hidden(name: str) -> bool:
    return any(step.startswith((".", "~$")) or step == "__MACOSX" for step in name.split("/"))


def _escaped(character: str) -> str:
    errors = "surrogateescape" if "\udc80" <= character <= "\udcff" else "surrogatepass"
    return "".join(f"%{byte:02X}" for byte in character.encode(errors=errors))


@dataclass
class _Stock:
    size: int
    parts: int


@dataclass(frozen=True)
class Allowance:
    """What some packed bytes may unpack to, at all depths together, and a spare for the whole file."""

    _own: _Stock
    _spare: _Stock

    @classmethod
    def for_file(cls, size: int) -> Self:
        return cls(_Stock(0, 0), _Stock(SPARE_BYTES, SPARE_PARTS)).for_member(size)

    def for_member(self, packed_size: int) -> Self:
        return type(self)(_Stock(MAX_RATIO * packed_size, packed_size // PACKED_BYTES_A_PART), self._spare)

    def take_bytes(self, size: int, *, may_use_reserve: bool = False) -> None:
        short = max(0, size - self._own.size)
        if short and short > self._spare.size + RESERVE_BYTES * may_use_reserve:
            raise too_large(
                f"the archive unpacks to more than the limit of {MAX_RATIO} times its packed size plus "
                f"{SPARE_BYTES // 10**6} MB. If you trust it, unpack it and name the folder."
            )
        self._own.size -= size - short
        self._spare.size -= short

    def take_part(self, *, may_use_reserve: bool = False) -> None:
        if self._own.parts:
            self._own.parts -= 1
        elif self._spare.parts + RESERVE_PARTS * may_use_reserve > 0:
            self._spare.parts -= 1
        else:
            raise too_large(
                f"the file holds more than the limit of {SPARE_PARTS:,} parts plus one for every "
                f"{PACKED_BYTES_A_PART} packed bytes. If you trust it, unpack it and name the folder."
            )
