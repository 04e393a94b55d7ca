"""Streams a video through a function of its frames, keeping all else as it is.

``demuxing`` and ``timeline`` give packets on one clock. ``picture`` takes a picture track through
``conversion`` and ``encoding``, as ``storage`` chooses. ``carrying``, ``sound`` and ``labels``
bring everything else along.
"""

from foanet_plugin.media.video.storage import encoder_settings
from foanet_plugin.media.video.transcoder import transcode

__all__ = ["encoder_settings", "transcode"]
