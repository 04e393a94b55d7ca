"""Images and video. Only this package knows codecs, channel order and bit depth."""
