"""Gathering files' reviews, and writing them as one page that needs nothing else."""

import base64
import hashlib
import io
from dataclasses import dataclass, field, replace
from importlib.resources import files

import jinja2
import numpy as np
from PIL import Image

from unspeck.noise.report import amount, percentage
from unspeck.report.review import Review
from unspeck.report.views import View

FILES_IN_DETAIL = 12
BATCH_PICTURE_BYTES = 16_000_000
_FLAG_COLOUR = (255, 0, 255)


@dataclass(frozen=True)
class Entry:
    """One file of the page. A file that was skipped or that failed has no review."""

    name: str
    status: str
    remarks: tuple[str, ...] = ()
    changed: float | None = None
    """The share of its pixels that changed."""
    review: Review | None = None


@dataclass(frozen=True)
class _Addresses:
    """A view's pictures as data URLs."""

    before: str
    after: str
    removed: str
    flags: str


@dataclass
class Page:
    _entries: list[Entry] = field(default_factory=list)
    _pictured: list[int] = field(default_factory=list)

    def add(self, entry: Entry) -> None:
        """Only the most-changed files keep their pictures, so that memory does not grow with a batch."""
        self._entries.append(entry)
        if entry.review:
            self._pictured.append(len(self._entries) - 1)
            self._pictured.sort(key=lambda position: _rank(self._entries[position]))
        if len(self._pictured) > FILES_IN_DETAIL:
            least = self._entries[position := self._pictured.pop()]
            assert least.review
            self._entries[position] = replace(least, review=replace(least.review, views=()))

    def html(self) -> bytes:
        entries = sorted(self._entries, key=_rank)
        style, script, template = (
            files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("css", "js", "html")
        )
        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters |= {"amount": amount, "percentage": percentage, "outline": _outline}
        text = environment.from_string(template).render(
            entries=entries,
            details=_details(entries),
            style=style,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        return text.encode(errors="backslashreplace")  # a file's name need not be valid Unicode


def _rank(entry: Entry) -> tuple[bool, float]:
    return entry.review is None, -entry.review.change if entry.review else 0


def _details(entries: list[Entry]) -> list[list[_Addresses]]:
    """The pictures of the first entries, for as long as they fit."""
    details: list[list[_Addresses]] = []
    size = 0
    for entry in entries:
        if not (entry.review and entry.review.views):
            break
        views = [_addresses(view) for view in entry.review.views]
        size += sum(len(address) for view in views for address in vars(view).values())
        if details and size > BATCH_PICTURE_BYTES:
            break
        details.append(views)
    return details


def _addresses(view: View) -> _Addresses:
    overlay = Image.fromarray(view.flags.astype(np.uint8))
    overlay.putpalette((0, 0, 0, *_FLAG_COLOUR))
    overlay.info["transparency"] = 0
    # A reduced picture has no true pixels to keep.
    kind = "JPEG" if view.reduction > 1 and max(view.before.size) < 65_000 else "PNG"
    before, after, removed = (_address(each, kind) for each in (view.before, view.after, view.removed))
    return _Addresses(before, after, removed, _address(overlay, "PNG"))


def _address(picture: Image.Image, kind: str) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=90, compress_level=3)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _outline(heights: np.ndarray) -> str:
    """An SVG path over bins of width 1, in a chart of height 100."""
    return "M0 100" + "".join(f"V{100 * (1 - height):.1f}h1" for height in heights) + "V100"
