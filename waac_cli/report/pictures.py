"""Figures as files, and as images inside the page."""

import base64
import io
from pathlib import Path
from typing import Any

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from waac_cli.report.canvas import DPI
from waac_cli.store import files

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def pixels(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    drawn = canvas.buffer_rgba()
    return Image.frombytes("RGB", drawn.shape[1::-1], drawn, "raw", "RGBX")


def png(image: Image.Image) -> bytes:
    """Needs nothing of matplotlib, so another thread can do it while the next figure is drawn."""
    stream = io.BytesIO()
    image.save(stream, "png", compress_level=2, dpi=(DPI, DPI))
    return stream.getvalue()


def encoded(figure: Figure, kind: str) -> bytes:
    if kind == "png":
        return png(pixels(figure))
    stream = io.BytesIO()
    figure.savefig(stream, format=kind, metadata=_UNDATED[kind])
    return stream.getvalue()


def save(path: Path, content: bytes) -> bytes:
    with files.replacing(path) as temporary:
        temporary.write_bytes(content)
    return content


def data_address(content: bytes, kind: str) -> str:
    return f"data:{MEDIA_TYPES[kind]};base64,{base64.b64encode(content).decode()}"
