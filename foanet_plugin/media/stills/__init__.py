"""One module for each image format, and one for each kind of metadata.

Libraries decode and encode the pixels. Metadata is copied as whole blocks of bytes, because the
libraries rewrite what they know and drop the rest, which breaks a camera's maker notes.
"""
