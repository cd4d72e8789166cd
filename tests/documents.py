"""Invented files to attach."""

import io

import docx
from fpdf import FPDF
from PIL import Image

CLAUSE = (
    "The tenant shall keep the {} in good repair, and shall report any damage within ten days. "
)
THINGS = ["boiler", "windows", "balcony", "drains", "locks", "carpets", "gutters"]
LANDLORD = (
    "Notices about the flat go in writing to the landlord, who for the whole of the term is Odalys "
    "Brannigan of 4 Quay Street. Rent is due on the first day of each month."
)


def named(name, data):
    file = io.BytesIO(data if isinstance(data, bytes) else data.encode())
    file.name = name
    return file


def pdf(*pages, name="lease.pdf", password=None):
    document = FPDF()
    document.set_font("Helvetica", size=11)
    if password is not None:
        document.set_encryption("owner", password)
    for text in pages:
        document.add_page()
        document.multi_cell(0, 6, text)
    return named(name, bytes(document.output()))


def lease(name="lease.pdf"):
    pages = [f"Section {n}\n" + "".join(map(CLAUSE.format, THINGS * 2)) for n in range(1, 41)]
    pages[30] += f"\n{LANDLORD}"
    pages[39] += "\nSigned: O. Brannigan\nWitness: Tom Reed"
    return pdf(*pages, name=name)


def word():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Ines Varga"
    document.add_paragraph("Welder since 2009.")
    row = document.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "Languages", "Greek"
    document.save(data := io.BytesIO())
    return named("CV.DOCX", data.getvalue())


def photo(name="rash.jpg", size=(3000, 2000)):
    (exif := Image.Exif())[0x010F] = "Camera of Ines"
    Image.new("RGB", size, "teal").save(data := io.BytesIO(), "JPEG", exif=exif)
    return named(name, data.getvalue())
