"""A page in the browser that restores a dropped photo. It serves this computer only."""

import html
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from foanet_plugin.errors import FoanetError, require
from foanet_plugin.inference import Restorer
from foanet_plugin.inference.restorer import MAX_STRENGTH
from foanet_plugin.media.formats import IMAGE_SUFFIXES
from foanet_plugin.media.images import read_picture, write_picture
from foanet_plugin.media.pixels import convert, shrink, to_rgb

_PREVIEW_SIDE = 1600
_KEEP_SECONDS = 3600


def serve(restorer: Restorer, port: int | None, open_browser: bool) -> None:
    """Serve the page on the loopback address until interrupted."""
    gradio = require("gradio", "ui")
    with tempfile.TemporaryDirectory() as folder:
        _page(gradio, restorer, Path(folder)).launch(
            server_name="127.0.0.1",
            server_port=port,
            share=False,
            inbrowser=open_browser,
            max_file_size="2gb",
            ssr_mode=False,
            footer_links=[],
            theme=gradio.themes.Soft(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        )


def _page(gradio: Any, restorer: Restorer, folder: Path) -> Any:
    def restore(upload: str | None, strength: float) -> tuple[Any, Any]:
        if upload is None:
            return None, gradio.DownloadButton(value=None, interactive=False)
        source = Path(upload)
        suffix = source.suffix if source.suffix.lower() in IMAGE_SUFFIXES else ".png"
        target = Path(tempfile.mkdtemp(dir=folder)) / f"{source.stem}_restored{suffix}"
        try:
            picture = read_picture(source)
            result = restorer(picture.pixels, strength)
            write_picture(target, replace(picture, pixels=result))
        except FoanetError as error:
            message = str(error).replace(str(source), source.name)
            raise gradio.Error(html.escape(message), print_exception=False) from error
        previews = [
            to_rgb(convert(shrink(x, _PREVIEW_SIDE), np.uint8)) for x in (picture.pixels, result)
        ]
        return previews, gradio.DownloadButton(value=str(target), interactive=True)

    cleaning = _KEEP_SECONDS, _KEEP_SECONDS
    with gradio.Blocks(title="FOANet", analytics_enabled=False, delete_cache=cleaning) as page:
        gradio.Markdown("# FOANet\nDrop a photo. It stays on this computer.")
        with gradio.Row():
            with gradio.Column(scale=1):
                photo = gradio.File(label="Photo")
                strength = gradio.Slider(
                    0, MAX_STRENGTH, restorer.strength, step=0.05, label="Strength"
                )
                download = gradio.DownloadButton("Download", variant="primary", interactive=False)
            with gradio.Column(scale=3):
                slider = gradio.ImageSlider(
                    label="Before and after",
                    interactive=False,
                    max_height=700,
                    buttons=["fullscreen"],
                )
        events = [photo.change, strength.change]
        gradio.on(
            events, restore, [photo, strength], [slider, download], trigger_mode="always_last"
        )
    return page
