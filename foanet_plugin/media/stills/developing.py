"""A camera's raw file as a picture: developed, with the camera's metadata."""

from contextlib import suppress
from io import FileIO
from pathlib import Path

from foanet_plugin.media import raw
from foanet_plugin.media.stills import base, exif, jpeg, tiff, xmp
from foanet_plugin.media.stills.directories import EXIF, MALFORMED, Structure
from foanet_plugin.media.stills.metadata import Metadata, Picture


class Raw(base.Format):
    """Only read."""

    name = "raw"

    def size(self, file: FileIO) -> tuple[int, int]:
        height, width = raw.raw_size(Path(str(file.name)))
        base.check_size(width, height)
        return height, width

    def read(self, file: FileIO) -> Picture:
        self.size(file)
        pixels = raw.develop(Path(str(file.name)))
        metadata = _metadata_of(file)
        metadata.xmp, lost = xmp.without(metadata.xmp, [xmp.RAW_SETTINGS, xmp.ORIENTATION])
        metadata.lost += lost
        metadata.icc = base.profile("srgb")
        return Picture(pixels, metadata)


def _metadata_of(file: FileIO) -> Metadata:
    """Most raw files are TIFFs. The others repeat some or all of their EXIF in their preview."""
    with suppress(*MALFORMED):
        structure = Structure(file)
        directory = structure.directory(structure.first)
        if EXIF in directory or tiff.is_raw(file):
            metadata = tiff.metadata_of(directory)
            if turn := directory.get(exif.ORIENTATION):
                metadata.orientation = int(turn.numbers[0])
            return metadata
    preview = jpeg.metadata_of(raw.preview(Path(str(file.name))))
    return Metadata(
        preview.exif,
        preview.xmp,
        orientation=exif.orientation(preview.exif),
        lost=["metadata that a raw file's preview does not repeat"],
    )
