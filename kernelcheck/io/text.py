"""The text of a file, in whichever encoding an editor or a spreadsheet saved it."""

from __future__ import annotations

import codecs
import gzip
import re
import sys
import unicodedata
import zlib
from pathlib import Path

from kernelcheck.errors import KernelcheckError, suggestion

STANDARD_INPUT = Path("-")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_FENCE = re.compile(r"\s*```[\w-]*[ \t]*(?=\n)")
_CONTROL = re.compile("[\x01-\x08\x0e-\x19]")


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if it is gzipped. The path `-` is standard input."""
    try:
        data = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    except FileNotFoundError:
        raise missing_file(path) from None
    except IsADirectoryError:
        raise KernelcheckError(f"{path} is a folder. Name a file inside it.") from None
    except (OSError, ValueError) as error:
        raise KernelcheckError(f"{path} cannot be read: {error}. Check the path.") from None
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error):
        raise KernelcheckError(f"{path} is a damaged gzip file. Pack it again.") from None


def missing_file(path: Path) -> KernelcheckError:
    try:
        near = suggestion(path.name, (other.name for other in path.parent.iterdir()))
    except OSError:
        near = ""
    return KernelcheckError(f"There is no file {path}.{near or ' Check the path.'}")


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def decode(data: bytes, source: str) -> str:
    """Text with plain line ends and no code fence around it. Every line keeps its number."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        # Latin-1 covers the five bytes that Windows-1252 leaves out.
        text = "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(256))
        text = codecs.charmap_decode(data, "strict", text)[0]
    if _CONTROL.search(text, 0, 4096) or "\0" * 3 in text[:64]:
        raise KernelcheckError(f"{source} is not a text file. Save it as text, in UTF-8.")
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", "").rstrip("\x1a")
    if (fence := _FENCE.match(text)) and text.rstrip().endswith("\n```"):
        text = "\n" * fence[0].count("\n") + text.rstrip()[fence.end() : -3]
    if not text or text.isspace():
        raise KernelcheckError(f"{source} is empty. Save it again, or name another file.")
    return unicodedata.normalize("NFC", text)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte.
    head = data[:512]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"
