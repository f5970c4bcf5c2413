"""Data and code as they travel inside the page."""

import base64
import gzip
import json


def pack_text(text: str) -> str:
    """Compress text into base64, in which nothing can end a script element."""
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=5, mtime=0)).decode()


def pack_json(value: object) -> str:
    return pack_text(json.dumps(value, separators=(",", ":"), allow_nan=False))
