"""A draw's name, which records how the job stood when the audit was drawn."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

FINGERPRINT_BITS = 64
# Unrelated fingerprints differ in half of their bits, and almost never in so few as a quarter.
MAX_WITHDRAWN = FINGERPRINT_BITS // 4

_FINGERPRINT = r"(\d{1,12})-([0-9a-f]{16})"
_NAME = re.compile(
    rf"d([0-9a-f]{{8}})-(\d{{1,12}})-(\d{{1,12}})-{_FINGERPRINT}-{_FINGERPRINT}", re.IGNORECASE
)


@dataclass(frozen=True)
class Fingerprint:
    """A set of pictures, in any order. Each flips one bit, so a few less is only a few bits off."""

    count: int
    bits: int

    @classmethod
    def of(cls, checksums: Iterable[str]) -> Self:
        count = 0
        bits = 0
        for checksum in checksums:
            count += 1
            bits ^= 1 << (zlib.crc32(checksum.encode()) % FINGERPRINT_BITS)
        return cls(count, bits)

    def includes(self, other: "Fingerprint") -> bool:
        """Whether the other set is this one, less a few pictures at most."""
        n_withdrawn = self.count - other.count
        return (self.bits ^ other.bits).bit_count() <= n_withdrawn <= MAX_WITHDRAWN

    def __str__(self) -> str:
        return f"{self.count}-{self.bits:016x}"


@dataclass(frozen=True)
class DrawName:
    """Stored audits depend on how it is written, and on `Fingerprint.of`."""

    serial: int
    """32 bits that tell the draw from others of the same labels."""
    n_images: int
    n_unlabelled: int
    labelled: Fingerprint
    unmarked: Fingerprint
    """The labelled pictures that are not known to have been picked from the whole folder."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := _NAME.fullmatch(text)):
            return None
        labelled = Fingerprint(int(found[4]), int(found[5], 16))
        unmarked = Fingerprint(int(found[6]), int(found[7], 16))
        return cls(int(found[1], 16), int(found[2]), int(found[3]), labelled, unmarked)

    def __str__(self) -> str:
        sizes = f"{self.n_images}-{self.n_unlabelled}"
        return f"d{self.serial:08x}-{sizes}-{self.labelled}-{self.unmarked}"
