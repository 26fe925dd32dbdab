"""What every writer of a batch takes."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Pick:
    """An image to label. There is no prediction until two classes have labels."""

    path: str
    predicted: str | None = None
    confidence: float | None = None
    score: float | None = None
    extras: dict[str, str] = field(default_factory=dict)
    """What goes with it through labelling: a review's current label, or an audit's weight."""
    label: str | None = None
    """The answer that it has in an audit, so that nobody is asked again."""
