"""Moves tiles between an ``H x W x C`` image and a scratch plane that stays in cache.

A plane holds one tile and a margin around it. Its pointer addresses the tile's first pixel, so
the margin lies at negative offsets.
"""

from typing import Any, NamedTuple

from numba import njit

from foanet_plugin.networks.kernels.products import ROWS
from foanet_plugin.networks.kernels.simd import (
    LANES,
    advance,
    if_greater,
    load,
    multiply_add,
    splat,
    store,
)

TILE_HEIGHT, TILE_WIDTH = 24, 48


class Tile(NamedTuple):
    """Where a tile lies in its image. ``pitch`` is the floats per row of a plane."""

    top: int
    left: int
    height: int
    width: int
    image_height: int
    image_width: int
    channels: int
    pitch: int


class Region(NamedTuple):
    """Some of a plane's pixels: ``pixels`` points to their ``area`` offsets."""

    pixels: Any
    area: int
    channels: int


@njit
def tile_count(height: int, width: int) -> int:
    """How many tiles cover an image."""
    return -(-height // TILE_HEIGHT) * -(-width // TILE_WIDTH)


@njit
def nth_tile(index: int, height: int, width: int, channels: int, pitch: int) -> Tile:
    """One of the nearly equal tiles that cover an image."""
    down, across = -(-height // TILE_HEIGHT), -(-width // TILE_WIDTH)
    row, column = divmod(index, across)
    top, bottom = row * height // down, (row + 1) * height // down
    left, right = column * width // across, (column + 1) * width // across
    return Tile(top, left, bottom - top, right - left, height, width, channels, pitch)


@njit
def list_pixels(table: Any, tile: Tile, margin: int) -> Region:
    """Write the offsets of the pixels of a tile and its margin into a table.

    They run down narrow strips, so that a filter finds the rows above still in cache.
    """
    count = 0
    for strip in range(-margin, tile.width + margin, ROWS):
        for y in range(-margin, tile.height + margin):
            for x in range(strip, min(strip + ROWS, tile.width + margin)):
                table[count] = y * tile.pitch + x * tile.channels
                count += 1
    return Region(table, count, tile.channels)


@njit
def fill_tile(plane: Any, tile: Tile, margin: int, value: float) -> None:
    """Set a tile and its margin to one value."""
    for y in range(-margin, tile.height + margin):
        for x in range(-margin * tile.channels, (tile.width + margin) * tile.channels, LANES):
            store(plane, y * tile.pitch + x, splat(value))


@njit(forceinline=True)
def image_row(image: Any, tile: Tile, y: int) -> Any:
    """A pointer to where a tile's row begins in its image."""
    return advance(image, ((tile.top + y) * tile.image_width + tile.left) * tile.channels)


@njit
def read_tile(plane: Any, image: Any, tile: Tile, margin: int, outside: float) -> None:
    """Copy a tile and its margin in, with ``outside`` beyond the image's edge."""
    left, right = -tile.left * tile.channels, (tile.image_width - tile.left) * tile.channels
    for y in range(-margin, tile.height + margin):
        row, inside = image_row(image, tile, y), 0 <= tile.top + y < tile.image_height
        for x in range(-margin * tile.channels, (tile.width + margin) * tile.channels, LANES):
            value = load(row, x) if inside and left <= x < right else splat(outside)
            store(plane, y * tile.pitch + x, value)


@njit
def write_tile(image: Any, plane: Any, tile: Tile, base: Any, residual: bool) -> None:
    """Copy a tile out; with ``residual``, its positive part added to the plane ``base``."""
    zero, one = splat(0.0), splat(1.0)
    for y in range(tile.height):
        row = image_row(image, tile, y)
        for x in range(0, tile.width * tile.channels, LANES):
            value = load(plane, y * tile.pitch + x)
            if residual:
                positive = if_greater(zero, value, zero, value)
                value = multiply_add(positive, one, load(base, y * tile.pitch + x))
            store(row, x, value)


@njit
def paint_tile(plane: Any, colour: Any, tile: Tile) -> None:
    """Set each pixel of a tile to ``colour``, which has one value a channel."""
    for y in range(tile.height):
        for x in range(0, tile.width * tile.channels, tile.channels):
            for lane in range(0, tile.channels, LANES):
                store(plane, y * tile.pitch + x + lane, load(colour, lane))
