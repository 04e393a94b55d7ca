"""Packs: images in an LMDB, stored for quick crops."""
