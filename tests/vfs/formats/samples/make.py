"""Makes the sample documents in this folder with LibreOffice: `python make.py`.

They are checked in, so that the tests need no LibreOffice. It runs with a new, empty profile, and
so has no user name to put into them.
"""

import base64
import io
import json
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw

ODF = "urn:oasis:names:tc:opendocument:xmlns"
NAMESPACES = {
    **{name: f"{ODF}:{name}:1.0" for name in ("office", "style", "text", "table", "form")},
    "draw": f"{ODF}:drawing:1.0",
    "fo": f"{ODF}:xsl-fo-compatible:1.0",
    "svg": f"{ODF}:svg-compatible:1.0",
    "number": f"{ODF}:datastyle:1.0",
    "presentation": f"{ODF}:presentation:1.0",
    "of": f"{ODF}:of:1.2",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xlink": "http://www.w3.org/1999/xlink",
}
BOX = 'svg:width="9cm" svg:height="2cm"'
CHANGE = (
    "<office:change-info><dc:creator>Editor</dc:creator><dc:date>2026-01-01T00:00:00</dc:date>"
    "</office:change-info>"
)


def document(kind, body, styles="", automatic="", master=""):
    declared = " ".join(f'xmlns:{name}="{url}"' for name, url in NAMESPACES.items())
    return f"""<?xml version="1.0" encoding="UTF-8"?>
    <office:document {declared} office:version="1.2"
      office:mimetype="application/vnd.oasis.opendocument.{kind}">
    <office:styles>{styles}</office:styles>
    <office:automatic-styles>{automatic}</office:automatic-styles>
    <office:master-styles>{master}</office:master-styles>
    <office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>"""


def cell(text="", attributes=""):
    paragraph = text and f"<text:p>{text}</text:p>"
    return f"<table:table-cell {attributes}>{paragraph}</table:table-cell>"


def value(kind, stored, style=None):
    name = {"date": "date-value", "time": "time-value", "boolean": "boolean-value"}.get(kind)
    styled = f' table:style-name="{style}"' if style else ""
    return cell("", f'office:value-type="{kind}" office:{name or "value"}="{stored}"{styled}')


def row(*cells):
    xml = "".join(each if each.startswith("<") else cell(each) for each in cells)
    return f"<table:table-row>{xml}</table:table-row>"


def table(name, columns, *rows):
    header = f'<table:table-column table:number-columns-repeated="{columns}"/>'
    return f'<table:table table:name="{name}">{header}{"".join(rows)}</table:table>'


def text_box(text, attributes=""):
    box = f"<draw:text-box><text:p>{text}</text:p></draw:text-box>"
    return f"<draw:frame {BOX} {attributes}>{box}</draw:frame>"


def link(text, url):
    return f'<text:a xlink:type="simple" xlink:href="{url}">{text}</text:a>'


def item(text, more=""):
    return f"<text:list-item><text:p>{text}</text:p>{more}</text:list-item>"


PRICES = table("Prices", 3, row("Item", "Note", "Price"), row("Kettle", "", "24.50"))

CONTRACT = document(
    "text",
    f"""<text:tracked-changes>
      <text:changed-region text:id="in"><text:insertion>{CHANGE}</text:insertion>
      </text:changed-region>
      <text:changed-region text:id="out"><text:deletion>{CHANGE}<text:p>ninety</text:p>
      </text:deletion></text:changed-region></text:tracked-changes>
    <text:h text:style-name="Heading_20_1" text:outline-level="1">Supply agreement</text:h>
    <text:p>Refunds take <text:change text:change-id="out"/><text:change-start
      text:change-id="in"/>thirty<text:change-end text:change-id="in"/> days.<text:note
      text:note-class="footnote"><text:note-citation>1</text:note-citation><text:note-body>
      <text:p>Working days only.</text:p></text:note-body></text:note></text:p>
    <text:p>See {link("the terms", "https://example.com/terms")} for the café in Zürich.</text:p>
    {PRICES}
    <text:list text:style-name="Clauses">
      {item("Delivery", f"<text:list>{item('By road')}{item('By sea')}</text:list>")}
      {item("Payment")}</text:list>
    <text:p text:style-name="NewPage">Signed {
        text_box("Keep this copy", 'text:anchor-type="paragraph" svg:y="3cm"')
    }in the office<office:annotation><dc:creator>Editor</dc:creator>
      <text:p>Which one?</text:p></office:annotation>.</text:p>""",
    styles="""<style:style style:name="Heading_20_1" style:display-name="Heading 1"
      style:family="paragraph" style:default-outline-level="1"/>""",
    automatic="""<style:style style:name="NewPage" style:family="paragraph">
      <style:paragraph-properties fo:break-before="page"/></style:style>
    <text:list-style style:name="Clauses">
      <text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>
      <text:list-level-style-number text:level="2" style:num-format="i" text:display-levels="2"/>
    </text:list-style><style:page-layout style:name="Paper"/>""",
    master="""<style:master-page style:name="Standard" style:page-layout-name="Paper">
      <style:header><text:p>Confidential draft</text:p></style:header>
      <style:footer><text:p>Registered in Leeds</text:p></style:footer></style:master-page>""",
)

FORM = document(
    "text",
    f"""<office:forms><form:form form:name="Claim"><form:text form:name="town" form:id="town"
      xml:id="town" form:current-value="Harrogate" form:value="Harrogate"/></form:form>
    </office:forms>
    <text:p>Town: <draw:control text:anchor-type="as-char" {BOX} draw:control="town"/></text:p>""",
)

HYPHENS = document(
    "text",
    """<text:p>Every cus-<text:line-break/>tomer is a customer.</text:p>
    <text:p>A well-<text:line-break/>known fact is well-known.</text:p>""",
)
COMPOUND = document("text", "<text:p>A third-<text:line-break/>party claim.</text:p>")

DECK = document(
    "presentation",
    f"""<draw:page draw:name="One">{text_box("Quarterly review")}
      <draw:g><draw:g>{text_box("Deep in a group")}</draw:g>{text_box("Beside it")}</draw:g>
      <presentation:notes>{text_box("Mention refunds", 'presentation:class="notes"')}
      </presentation:notes></draw:page>
    <draw:page draw:name="Two"><draw:frame {BOX}>{PRICES}</draw:frame>
      {text_box(link("Full report", "https://example.com/report"))}</draw:page>""",
)

FORMATS = {
    "date": '<number:year number:style="long"/><number:text>/</number:text><number:month/>'
    "<number:text>/</number:text><number:day/>",
    "percentage": '<number:number number:decimal-places="1"/><number:text>%</number:text>',
    "number": '<number:number number:decimal-places="0" number:min-integer-digits="5"/>',
    "boolean": "<number:boolean/>",
}
ORDERS = document(
    "spreadsheet",
    table(
        "Orders",
        7,
        row("Item", "Ordered", "Price", "Tripled", "Discount", "Zip", "Paid"),
        row(
            "Kettle",
            value("date", "2026-03-14", "date"),
            value("float", 0.1),
            cell("", 'table:formula="of:=[.C2]*3"'),
            value("percentage", 0.075, "percentage"),
            value("float", 2134, "number"),
            value("boolean", "true", "boolean"),
        ),
        row("Toaster", value("date", "2026-03-15T09:30:00", "date"), "", "", "", "", "refund"),
    )
    + table(
        "Far away",
        1000,
        f'<table:table-row table:number-rows-repeated="49999">{cell()}</table:table-row>',
        row(cell("", 'table:number-columns-repeated="701"'), "Corner"),
    ),
    automatic="".join(
        f'<number:{kind}-style style:name="{kind}-format">{parts}</number:{kind}-style>'
        f'<style:style style:name="{kind}" style:family="table-cell" '
        f'style:data-style-name="{kind}-format"/>'
        for kind, parts in FORMATS.items()
    ),
)


def scan():
    picture, png = Image.new("1", (200, 40), 1), io.BytesIO()
    ImageDraw.Draw(picture).text((10, 10), "A scanned refund")
    picture.save(png, "PNG")
    data = f"<office:binary-data>{base64.b64encode(png.getvalue()).decode()}</office:binary-data>"
    frame = f'<draw:frame {BOX} text:anchor-type="as-char"><draw:image>{data}</draw:image>'
    return document("text", f"<text:p>{frame}</draw:frame></text:p>")


PASSWORD = {
    "EncryptFile": {"type": "boolean", "value": "true"},
    "DocumentOpenPassword": {"type": "string", "value": "sesame"},
}
REMARK = "<office:annotation><text:p>Ask Zoë</text:p><text:p>first</text:p></office:annotation>"
COMMENTED = document(
    "spreadsheet", table("Prices", 1, row(cell("Kettle").replace(">", f">{REMARK}", 1)))
)
WITH_NOTES = {"ExportNotes": {"type": "boolean", "value": "true"}}
SAMPLES = [
    ("comments.fods", COMMENTED, "xlsx"),
    ("comments.fods", COMMENTED, f"pdf:calc_pdf_Export:{json.dumps(WITH_NOTES)}"),
    ("contract.fodt", CONTRACT, "docx"),
    ("contract.fodt", CONTRACT, "pdf"),
    ("form.fodt", FORM, "pdf"),
    ("hyphens.fodt", HYPHENS, "pdf"),
    ("compound.fodt", COMPOUND, "pdf"),
    ("deck.fodp", DECK, "pptx"),
    ("orders.fods", ORDERS, "xlsx"),
    ("scanned.fodt", scan(), "pdf"),
    ("scanned.fodt", scan(), "docx"),
    ("old.fodt", document("text", "<text:p>Old</text:p>"), "doc"),
    ("encrypted.fodt", CONTRACT, f"pdf:writer_pdf_Export:{json.dumps(PASSWORD)}"),
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, xml, target in SAMPLES:
            source = Path(scratch, name)
            source.write_text(xml, encoding="utf-8")
            profile = f"-env:UserInstallation={Path(scratch, 'profile').as_uri()}"
            options = ["--headless", "--convert-to", target, "--outdir", Path(__file__).parent]
            subprocess.run(["soffice", profile, *options, source], check=True)
