from io import BytesIO

from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def pdf_of(text):
    """One page that says this."""

    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, content, file = PdfWriter(), ContentStream(None, None), BytesIO()
    page = writer.add_blank_page(300, 100)
    font = dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
    content.set_data(f"BT /F 12 Tf 10 50 Td ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(file)
    return file.getvalue()
