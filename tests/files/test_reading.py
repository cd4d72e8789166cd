"""Each kind of file, and those that cannot be used."""

import base64
import io
import zipfile
import zlib

import pypdf
import pytest
from PIL import Image

from documents import LANDLORD, lease, named, pdf, photo, word
from memory_tools import InputError
from memory_tools.files.reading import read_files


def text_of(file):
    return "\n".join(page.text for page in read_files([file]))


def test_a_pdf_keeps_its_pages_and_its_sentences():
    pages = read_files([lease()])
    assert [page.place.page for page in pages] == list(range(1, 41))
    assert LANDLORD in pages[30].text and text_of(pdf("Open", password="")) == "Open"


def test_word_text_and_images():
    assert text_of(word()).split("\n")[:2] == ["Welder since 2009.", "Languages | Greek"]
    assert "Ines Varga" in text_of(word())
    assert text_of(named("a.csv", "\ufeffчай;2\r\nкофе;3\r\n")) == "чай;2\nкофе;3"
    data = base64.b64decode(read_files([photo()])[0].image.partition(",")[2])
    assert Image.open(io.BytesIO(data)).size == (1732, 1155) and b"Ines" not in data


def word_bomb():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zip:
        zip.writestr("word/document.xml", bytes(40_000_000))
    return named("a.docx", data.getvalue())


def pdf_bomb(size, pages):
    writer, stream = pypdf.PdfWriter(), pypdf.generic.StreamObject()
    stream.set_data(zlib.compress(b"q Q " * (size // 4)))
    stream[pypdf.generic.NameObject("/Filter")] = pypdf.generic.NameObject("/FlateDecode")
    shared = writer._add_object(stream)
    for _ in range(pages):
        writer.add_blank_page(9, 9)[pypdf.generic.NameObject("/Contents")] = shared
    writer.write(data := io.BytesIO())
    return named("a.pdf", data.getvalue())


def huge_image():
    Image.new("1", (10_000, 10_000)).save(data := io.BytesIO(), "PNG")
    return named("a.png", data.getvalue())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pdf("", ""), "may be a scan"),
        (lambda: pdf("Secret", password="x"), "locked with a password"),
        (lambda: named("a.pdf", pdf("Hi").getvalue()[:300]), "damaged"),
        (lambda: named("a.docx", "Not a zip"), "damaged"),
        (lambda: named("a.docx", b"\xd0\xcf\x11\xe0"), "has a password"),
        (lambda: named("a.png", "Not an image"), "damaged"),
        (lambda: named("a.txt", "чай".encode("cp1251")), "not UTF-8"),
        (lambda: named("a.xlsx", b"PK\3\4\0"), "cannot be attached"),
        (lambda: named("a.txt", ""), "empty"),
        (lambda: "missing.txt", "Check the path"),
        (lambda: named("a.txt", bytes(50_000_001)), "limit of 50 MB"),
        (lambda: named("a.txt", "a" * 3_000_001), "3,000,000 characters"),
        (lambda: pdf_bomb(4, 1_001), "1,000 pages"),
        (lambda: pdf_bomb(20_000_000, 1), "unpacks"),
        (lambda: pdf_bomb(4_000_000, 20), "unpacks"),
        (word_bomb, "unpacks"),
        (huge_image, "megapixels"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(anna, make, cause):
    with pytest.raises(InputError, match=cause):
        anna.ask("Read this.", files=[make()])
    assert not anna.threads.all()


def test_too_many_files():
    with pytest.raises(InputError, match="up to 10 files"):
        read_files(["a.txt"] * 11)
