"""Small documents, written as their formats' specifications describe them."""

import io
import zipfile

from app.documents.document import Request
from app.documents.formats import read_document

PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"  # fills a PDF's page


def read(name, content, **options):
    return read_document(Request(name, content=content, **options))


def saved(document, *format, **options):
    file = io.BytesIO()
    document.save(file, *format, **options)
    return file.getvalue()


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def text_at(x, y, text):
    return f"BT /F 12 Tf {x} {y} Td ({text}) Tj ET\n"


def pdf(pages, annotations=(), font="/Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding"):
    """Each page is its drawing commands. The annotations are on the first."""
    references = [f"{4 + index} 0 R" for index in range(len(annotations))]
    fields = [reference for reference, each in zip(references, annotations, strict=True) if "/Widget" in each]
    first_page = 4 + len(annotations)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    form = f"/AcroForm << /Fields [{' '.join(fields)}] >>" if fields else ""
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {form} >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] /MediaBox [0 0 612 792] >>",
        f"<< /Type /Font {font} >>",
        *(f"<< /Type /Annot {each} >>" for each in annotations),
    ]
    for index, page in enumerate(pages):
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R"
            f" /Resources << /Font << /F 3 0 R >> >> /Annots [{' '.join(references) * (index == 0)}] >>"
        )
        objects.append(f"<< /Length {len(page)} >>\nstream\n{page}\nendstream")
    file = io.StringIO()
    file.write("%PDF-1.7\n")
    table = "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{file.tell():010} 00000 n \n"
        file.write(f"{number} 0 obj\n{content}\nendobj\n")
    size = len(objects) + 1
    file.write(
        f"xref\n0 {size}\n{table}trailer << /Size {size} /Root 1 0 R >>\nstartxref\n{file.tell()}\n%%EOF"
    )
    return file.getvalue().encode("latin-1")
