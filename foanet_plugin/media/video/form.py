"""What a frame is like, apart from its pixels."""

from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from foanet_plugin.media.video.graphs import Filters
from foanet_plugin.media.video.refusal import RefusalError

# The codes of ITU-T H.273, and FFmpeg's for the range.
RGB, BT709, UNSPECIFIED, RESERVED = 0, 1, 2, 3
PQ, HLG = 16, 18
LIMITED, FULL = 1, 2
_ODD_MATRICES = {
    8: "YCgCo",
    10: "BT.2020 with constant luminance",
    11: "SMPTE 2085",
    12: "a matrix derived from its primaries",
    13: "a matrix derived from its primaries",
    14: "ICtCp",
    15: "Dolby Vision's IPT",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}


class Colour(NamedTuple):
    """Colour tags, under the names that frames and codecs have for them."""

    colorspace: int
    color_range: int
    color_primaries: int
    color_trc: int

    @classmethod
    def of(cls, holder: Any) -> Colour:
        """The tags of a frame or codec."""
        return cls(*(int(getattr(holder, name)) for name in cls._fields))

    def mark(self, target: Any) -> None:
        """Set the tags of a frame or codec."""
        for name, value in zip(self._fields, self, strict=True):
            setattr(target, name, value)


@dataclass(frozen=True)
class Form:
    """The size and the kind of pixels of a run of frames.

    Attributes:
        aspect: A pixel's width over its height, or 0 if that is not stated.
        chroma: ``"420"``, ``"422"`` or ``"444"``.
        first_field: ``"top"`` or ``"bottom"`` if it is interlaced.
    """

    width: int
    height: int
    aspect: Fraction
    bits: int
    chroma: str
    alpha: bool
    first_field: str | None
    colour: Colour

    @classmethod
    def of(cls, frame: Any, aspect: Fraction) -> Form:
        layout, colour = frame.format, Colour.of(frame)
        is_rgb = layout.is_rgb or layout.has_palette
        if not is_rgb and (matrix := _ODD_MATRICES.get(colour.colorspace)):
            raise RefusalError(
                f"its colours are stored as {matrix}, which cannot be turned into RGB here. "
                "Export it as BT.709 or ordinary BT.2020."
            )
        if is_rgb:
            colour = colour._replace(colorspace=RGB, color_range=FULL)
        elif colour.colorspace in (RGB, RESERVED):
            colour = colour._replace(colorspace=UNSPECIFIED)
        alpha = any(component.is_alpha for component in layout.components)
        if layout.has_palette:
            alpha = bool(np.frombuffer(frame.planes[1], np.uint32).min() >> 24 < 255)
        if is_rgb or (len(layout.components) > 2 and layout.chroma_width(2) == 2):
            chroma = "444"
        else:
            chroma = "422" if len(layout.components) > 2 and layout.chroma_height(2) == 2 else "420"
        first_field = None
        if frame.interlaced_frame:
            is_top = Filters("select=eq(interlace_type,TOPFIRST)")(frame) is not None
            first_field = "top" if is_top else "bottom"
        bits = layout.components[0].bits
        return cls(frame.width, frame.height, aspect, bits, chroma, alpha, first_field, colour)

    def transposed(self) -> Form:
        """The form after a quarter turn."""
        aspect = self.aspect and 1 / self.aspect
        return replace(self, width=self.height, height=self.width, aspect=aspect)

    def resized(self, other: Form) -> Form:
        """This form at the size of another, and interlaced if either is."""
        first_field = self.first_field or other.first_field
        sized = replace(self, width=other.width, height=other.height, aspect=other.aspect)
        return replace(sized, first_field=first_field)

    def around(self, other: Form) -> Form:
        """The least growth of this form that loses nothing of another."""
        width, height = max(self.width, other.width), max(self.height, other.height)
        larger = other if other.width * other.height > self.width * self.height else self
        grown = self.resized(replace(other, width=width, height=height, aspect=larger.aspect))
        return replace(grown, alpha=self.alpha or other.alpha, bits=max(self.bits, other.bits))


def side_data(frame: Any) -> dict[str, bytes]:
    """What comes with a frame, by FFmpeg's name for each kind."""
    found: dict[str, bytes] = {}
    with suppress(IndexError):  # Its length and its iterator can leave out repeats of a kind.
        for entry in (frame.side_data[n] for n in count()):
            found[entry.type.name] = found.get(entry.type.name, b"") + bytes(entry)
    return found
