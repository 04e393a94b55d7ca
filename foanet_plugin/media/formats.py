"""The image formats, by extension."""

JPEG_SUFFIXES = frozenset([".jpg", ".jpeg", ".jpe", ".jfif"])
#: Read and written. These are the files that data sets pair.
IMAGE_SUFFIXES = JPEG_SUFFIXES | {".png", ".tif", ".tiff", ".webp", ".bmp"}
#: Only read.
HEIF_SUFFIXES = frozenset([".heic", ".heif", ".hif", ".avif"])
#: Only read, and only with the ``raw`` extra.
RAW_SUFFIXES = frozenset(
    [".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos",
     ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw"]
)  # fmt: skip
