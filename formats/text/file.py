"""A text file in any usual encoding, plain or gzipped."""

import gzip
import io
import zlib
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from foveate.configs.errors import InputError

MAX_TABLE_BYTES = 50_000_000

# In order of preference. A table has too few words for the library to rank encodings: left free, it reads
# "µs" as Chinese, and UTF-8's "−" as three Western letters.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_ANY_MESS = 100.0
"""The library's limit on punctuation and odd characters, lifted because tables are not prose."""
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class TextFile:
    """A file's whole text, decoded and held as UTF-8."""

    path: Path
    utf8: bytes
    is_unicode: bool
    """False if the file was read in the Western European code page."""
    cut_short: bool
    """True if compressed data stops before its end. The text up to there is sound."""

    def lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self.utf8), "utf-8")


def _read_bytes(path: Path, max_bytes: int) -> tuple[bytes, bool]:
    """The file's content, decompressed, and whether it is cut short."""
    content, cut_short = io.BytesIO(), False
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            while size <= max_bytes and (chunk := source.read1(_CHUNK_BYTES)):
                content.write(chunk)
                size = content.tell()
    except EOFError:
        cut_short = True
    except (OSError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"the compressed file is damaged: {error}"
        raise InputError(f"{path}: {reason}") from None
    if size > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes:,} bytes")
    return content.getvalue(), cut_short


def read_text(path: Path, max_bytes: int = MAX_TABLE_BYTES) -> TextFile:
    content, cut_short = _read_bytes(path, max_bytes)
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=_ANY_MESS)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{path}: not text; save it as CSV in UTF-8")
    # Files that were joined end to end have byte-order marks in the middle.
    return TextFile(path, str(match).replace("\ufeff", "").encode(), "utf" in match.encoding, cut_short)
