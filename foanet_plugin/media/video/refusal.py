"""Why a video cannot be restored."""

from collections.abc import Iterator
from contextlib import contextmanager

import av


class RefusalError(Exception):
    """The reason and the remedy. ``transcode`` adds the file's name."""


@contextmanager
def refusing(reason: str, remedy: str) -> Iterator[None]:
    """Turn FFmpeg's errors into a refusal."""
    try:
        yield
    except av.FFmpegError as error:
        raise RefusalError(f"{reason} ({error.strerror}). {remedy}") from error
