"""One reader for each kind of file. Each imports its library only when it is needed."""

import base64
import re
import warnings
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import regex

from memory_tools.base.errors import InputError
from memory_tools.base.limits import MAX_FILE_BYTES, MAX_PAGES, MAX_PIXELS

Pages = Iterator[tuple[int, str]]
"""Each with its number, which is 0 in a format that has none."""

_UNPACKED_PAGE, _UNPACKED_TEXT = 5_000_000, 30_000_000
_UNPACKS_TOO_FAR = "It unpacks to far more than a document does. Save it again, or attach a part."
_KEPT_PIXELS, _LONGEST_SIDE = 2_000_000, 7_900  # providers shrink or refuse a larger image
_NO_TEXT = "(This page has no text. It may be a scan.)"
_SENTENCE, _LONG_SENTENCE = re.compile(r"(?:[^.!?。\n]|[.!?](?!\s))++"), 450
_WORD_PARTS = re.compile(r"/word/(?:header|footer|footnotes|endnotes)\d*\.xml")


def plain_text(data: BytesIO) -> Pages:
    text = data.getvalue().decode("utf-8-sig", "surrogateescape")
    if re.search(r"[\0\udc80-\udcff]|\A\{\\rtf", text):
        raise InputError(
            'It is not UTF-8 text. Save it as that, or a spreadsheet as "CSV UTF-8". PDF, Word '
            "(.docx), PNG, JPEG, WebP and GIF work too."
        )
    yield 0, re.sub("\r\n?", "\n", text)


def pdf_pages(data: BytesIO) -> Pages:
    import pypdf

    filters = ("zlib", "lzw", "run_length", "brotli", "array_based_stream")
    bounds: Any = {f"{name}_maximum_output_length": _UNPACKED_PAGE for name in filters}
    try:
        with pypdf.apply_configuration(**bounds):
            reader, unpacked = pypdf.PdfReader(data), 0
            if reader.is_encrypted and not reader.decrypt(""):
                raise InputError("It is locked with a password. Save a copy without one.")
            if len(reader.pages) > MAX_PAGES:
                raise InputError(f"It has over the limit of {MAX_PAGES:,} pages. Split it.")
            for page in reader.pages:  # far quicker than reading them, so it comes first
                drawn = page.get_contents()
                unpacked += len(drawn.get_data()) if drawn is not None else 0
                if unpacked > _UNPACKED_TEXT:
                    raise InputError(_UNPACKS_TOO_FAR)
            texts = [_unwrapped(page.extract_text()) + _filled_in(page) for page in reader.pages]
    except pypdf.errors.LimitReachedError:
        raise InputError(_UNPACKS_TOO_FAR) from None
    blank = _NO_TEXT if any(map(str.strip, texts)) else ""
    return enumerate((text.strip() or blank for text in texts), 1)


def _unwrapped(page: str) -> str:
    """Forgetting needs whole sentences. So a line that fills the width goes on in the next, unless
    that starts as a table's row might, and no sentence ends for long.
    """
    lines = [line.strip() for line in page.splitlines()]
    full = max(40, 0.75 * max(map(len, lines), default=0))
    text = "".join(line + ("\r" if len(line) >= full else "\n") for line in lines)
    text = regex.sub(r"\r(?=\p{Ll})", " ", text)
    text = _SENTENCE.sub(lambda it: it[0].replace("\r", " \n"[len(it[0]) > _LONG_SENTENCE]), text)
    return re.sub(r"(?<=\w)- (?=[^\W\dA-ZА-Я])", "", text)


def _filled_in(page: Any) -> str:
    """A form's answers are no part of its page."""
    answers = []
    for note in (it.get_object() for it in page.annotations or ()):
        if isinstance(note, dict):
            field = note["/Parent"] if "/Parent" in note and "/V" not in note else note
            # A signature's value is no text. Only indexing follows a reference; `get` does not.
            if "/V" in field and isinstance(value := field["/V"], str) and value:
                answers.append(f"\n{field.get('/T', '')}: {value.lstrip('/')}")
    return "".join(dict.fromkeys(answers))


def word_text(data: BytesIO) -> Pages:
    import docx
    from docx.oxml.parser import parse_xml

    if data.getvalue().startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("It has a password, or is in Word's old format. Save a plain .docx.")
    members = ZipFile(data).infolist()  # a zip gives no more of each than it says here
    xml = sum(member.file_size for member in members if "/media/" not in member.filename)
    if xml > _UNPACKED_TEXT or sum(member.file_size for member in members) > 2 * MAX_FILE_BYTES:
        raise InputError(_UNPACKS_TOO_FAR)
    document = docx.Document(data)
    others = (p for p in document.part.package.iter_parts() if _WORD_PARTS.fullmatch(p.partname))
    parts = [document.element, *(parse_xml(part.blob) for part in others)]
    yield 0, re.sub(r"\n{3,}", "\n\n", "\n".join(map(_words_in, parts)))


def _words_in(element: Any) -> str:
    """python-docx's own `text` leaves out tracked insertions, form fields and text boxes."""
    tag = str(element.tag).rpartition("}")[2]
    if tag in ("t", "tab", "br", "noBreakHyphen"):
        return {"t": element.text or "", "tab": " ", "br": "\n"}.get(tag, "-")
    inner = [] if tag in ("Fallback", "pPr", "moveFrom") else list(map(_words_in, element))
    if tag == "tr":
        return " | ".join(" ".join(cell.split()) for cell in inner if cell) + "\n"
    return "".join(inner) + "\n" * (tag == "p")


def image_url(data: BytesIO) -> str:
    """Drawn anew, and so without the place and the camera that a photograph names."""
    from PIL import Image, ImageOps

    too_large = InputError(f"It is over the limit of {MAX_PIXELS // 10**6} megapixels. Shrink it.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            opened = Image.open(data, formats=["PNG", "JPEG", "WEBP", "GIF"])
    except Image.DecompressionBombError:
        raise too_large from None
    if opened.width * opened.height > MAX_PIXELS:
        raise too_large
    scale = (_KEPT_PIXELS / (opened.width * opened.height)) ** 0.5
    side = min(max(opened.size) * scale, _LONGEST_SIDE)
    image = opened.point(lambda it: it / 256).convert("L") if opened.mode == "I;16" else opened
    image.thumbnail((side, side))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    plain = Image.new("RGB", upright.size, "white")
    plain.paste(upright, mask=upright)
    plain.save(copy := BytesIO(), "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(copy.getvalue()).decode()}"
