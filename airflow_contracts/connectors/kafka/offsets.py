"""Runs of a topic's offsets, and how the unread ones are shared out."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from airflow_contracts.base.errors import UsageError
from airflow_contracts.base.wording import listed


class Span(NamedTuple):
    """Of one partition, from ``start`` up to but not including ``end``. It may hold fewer messages than offsets."""

    partition: int
    start: int
    end: int

    @property
    def size(self) -> int:
        return max(0, self.end - self.start)

    def within(self, other: "Span") -> "Span":
        end = min(self.end, other.end) if self.partition == other.partition else 0
        return Span(self.partition, max(self.start, other.start), end)

    def without(self, other: "Span") -> list["Span"]:
        if not self.within(other).size:
            return [self]
        return [part for part in (self._replace(end=other.start), self._replace(start=other.end)) if part.size]


@dataclass(frozen=True)
class Extent:
    """What a topic holds now."""

    topic_id: str
    """A topic that is deleted and made again gets a new one."""
    spans: Mapping[int, Span]

    def after(self, offsets: Mapping[int, int]) -> list[Span]:
        """A partition that has no offset starts at its beginning."""
        return [span._replace(start=offsets.get(number, span.start)) for number, span in self.spans.items()]

    def expired(self, spans: Iterable[Span]) -> list[Span]:
        gone = (span._replace(end=min(span.end, self.spans[span.partition].start)) for span in spans)
        return [span for span in gone if span.size]

    def kept(self, spans: Iterable[Span]) -> list[Span]:
        clipped = (span.within(self.spans[span.partition]) for span in spans if span.partition in self.spans)
        return [span for span in clipped if span.size]

    def reaches(self, spans: Iterable[Span]) -> bool:
        return all(
            span.partition in self.spans and max(span.start, span.end) <= self.spans[span.partition].end
            for span in spans
        )


def spans_of(stored: Iterable[Sequence[int]]) -> list[Span]:
    return [Span(*span) for span in stored]


def size_of(spans: Iterable[Span]) -> int:
    return sum(span.size for span in spans)


def shortened(spans: Sequence[Span], most: int) -> list[Span]:
    """Each partition gets an equal share, so that a busy one cannot starve the others."""
    taken = []
    for left, span in zip(range(len(spans), 0, -1), sorted(spans, key=lambda span: span.size), strict=True):
        share = min(span.size, -(-max(0, most) // left))
        taken.append(span._replace(end=span.start + share))
        most -= share
    return sorted(taken)


def as_position(spans: Sequence[Span]) -> str:
    """For a report, such as ``0:120-179 1:0-44``."""
    return " ".join(f"{span.partition}:{span.start}-{span.end - 1}" for span in spans) or "none"


def span_in(position: str) -> Span:
    found = re.fullmatch("([0-9]{1,9}):([0-9]{1,19})(?:-([0-9]{1,19}))?", position)
    if not found:
        raise UsageError(f'"{position}" names no offsets. Write PARTITION:OFFSET, or PARTITION:FIRST-LAST.')
    return Span(int(found[1]), int(found[2]), int(found[3] or found[2]) + 1)


def in_words(spans: Sequence[Span]) -> str:
    return listed([f"offsets {span.start} to {span.end - 1} of partition {span.partition}" for span in spans], 5)
