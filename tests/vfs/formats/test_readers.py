"""The text that each kind of document gives."""

import io
from datetime import timedelta

import docx
import openpyxl
import pptx
import pypdfium2
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

import scopefs
from tests.vfs.formats.files import lines_of, repacked, sample, saved


@pytest.fixture
def text_of(scope):
    def read(name, data=None):
        scope.write(name, sample(name) if data is None else data)
        return lines_of(scope, name)

    return read


def test_a_word_file_reads_with_its_changes_accepted_and_its_notes_at_the_end(text_of):
    assert text_of("contract.docx") == [
        "[header] Confidential draft",
        "# Supply agreement",
        "Refunds take thirty days.[footnote 1]",
        "See the terms (https://example.com/terms) for the café in Zürich.",
        "Item | Note | Price",
        "Kettle |  | 24.50",
        "1. Delivery",
        "1.i By road",
        "1.ii By sea",
        "2. Payment",
        "[page break]",
        "Signed in the office[comment 1].",
        "Keep this copy",
        "[footer] Registered in Leeds",
        "[footnote 1] Working days only.",
        "[comment 1] Editor: Which one?",
    ]


def test_merged_and_nested_cells_show_once_and_keep_their_columns(text_of):
    document = docx.Document()
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Wide"
    table.cell(0, 2).text = "Last"
    table.cell(1, 0).add_table(1, 1).cell(0, 0).text = "Nested"
    table.cell(1, 2).text = "Two\nlines"
    assert text_of("a.docx", saved(document)) == ["Wide |  | Last", "Nested |  | Two lines"]


def test_lists_take_their_labels_from_their_styles(text_of):
    document = docx.Document()
    for text, style in [("a", "List Number"), ("b", "List Bullet"), ("c", "List Number")]:
        document.add_paragraph(text, style)
    assert text_of("a.docx", saved(document)) == ["1. a", "- b", "2. c"]


def test_content_controls_and_linking_fields_are_read(text_of):
    document = docx.Document()
    control = f"""<w:sdt {nsdecls("w")}><w:sdtContent><w:p>
        <w:r><w:fldChar w:fldCharType="begin"/></w:r>
        <w:r><w:instrText> HYPERLINK "https://example.com" </w:instrText></w:r>
        <w:r><w:fldChar w:fldCharType="separate"/></w:r><w:r><w:t>Home</w:t></w:r>
        <w:r><w:fldChar w:fldCharType="end"/></w:r></w:p></w:sdtContent></w:sdt>"""
    document.element.body.insert(0, parse_xml(control))
    assert text_of("a.docx", saved(document)) == ["Home (https://example.com)"]


def test_a_pdf_reads_page_by_page(text_of):
    lines = text_of("contract.pdf")
    assert lines[:3] == ["[page 1]", "Confidential draft", "Supply agreement"]
    assert "See the terms for the café in Zürich." in lines
    assert lines.index("[page 2]") < lines.index("Signed in the office.")


def test_a_word_that_a_pdf_breaks_at_a_lines_end_is_whole_again(text_of):
    assert text_of("hyphens.pdf")[1:] == [
        "Every customer is a customer.",
        "A well-known fact is well-known.",
    ]
    assert text_of("compound.pdf")[1:] == ["A third-party claim."]


def test_a_pdf_form_shows_what_was_filled_in(text_of):
    assert "Harrogate" in text_of("form.pdf")


def test_a_scanned_page_among_others_is_pointed_out(text_of):
    document, file = pypdfium2.PdfDocument(sample("contract.pdf")), io.BytesIO()
    document.import_pages(pypdfium2.PdfDocument(sample("scanned.pdf")))
    document.save(file)
    *_, marker, notice = text_of("mixed.pdf", file.getvalue())
    assert marker == "[page 3]"
    assert "scanned" in notice


def test_slides_show_groups_tables_links_and_notes(text_of):
    assert text_of("deck.pptx") == [
        "[slide 1]",
        "Quarterly review",
        "Deep in a group",
        "Beside it",
        "[notes] Mention refunds",
        "[slide 2]",
        "Item | Note | Price",
        "Kettle |  | 24.50",
        "Full report (https://example.com/report)",
    ]


def test_a_chart_shows_its_figures(text_of):
    deck, figures = pptx.Presentation(), CategoryChartData()
    figures.categories = ["North", "East", "South"]
    figures.add_series("Sales", [3, None, 5])
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, figures)
    assert text_of("a.pptx", saved(deck))[1:] == [
        "[chart]",
        " | North | East | South",
        "Sales | 3 |  | 5",
    ]


ORDERS = [
    "[sheet Orders]",
    "Item | Ordered | Price | Tripled | Discount | Zip | Paid",
    "Kettle | 2026-03-14 | 0.1 | 0.3 | 7.5% | 02134 | TRUE",
    "Toaster | 2026-03-15 09:30:00 |  |  |  |  | refund",
    "[sheet Far away]",
    "[row 50000]",
    "[column ZZ] Corner",
]


def test_sheets_show_values_as_people_mean_them(text_of):
    assert text_of("orders.xlsx") == ORDERS


@pytest.mark.parametrize("declared", [b"A1", b"A1:XFD1048576"])
def test_the_size_that_a_sheet_declares_does_not_matter(text_of, declared):
    def misdeclare(xml):
        assert b'ref="A1:G3"' in xml
        return xml.replace(b"A1:G3", declared)

    data = repacked(sample("orders.xlsx"), "xl/worksheets/sheet1.xml", misdeclare)
    assert text_of("a.xlsx", data) == ORDERS


def test_a_sheet_from_a_script_shows_formulas_that_have_no_value_yet(text_of):
    book = openpyxl.Workbook()
    book.active.append([0, False, "=A1+1", timedelta(hours=26, minutes=5), "two\nlines"])
    book.active["XFD1048576"] = "end"
    book.create_sheet("Secret").sheet_state = "hidden"
    book.create_chartsheet("Picture").add_chart(openpyxl.chart.BarChart())
    assert text_of("a.xlsx", saved(book)) == [
        "[sheet Sheet]",
        "0 | FALSE | =A1+1 | 26:05:00 | two lines",
        "[row 1048576]",
        "[column XFD] end",
        "[sheet Secret, hidden]",
    ]


def bomb():
    return repacked(sample("contract.docx"), "word/document.xml", lambda xml: xml + b" " * 20**6)


def encrypted_package():
    return sample("old.doc") + "EncryptedPackage".encode("utf-16-le")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda: sample("scanned.pdf"), "scanned"),
        ("a.docx", lambda: sample("scanned.docx"), "scanned"),
        ("a.pdf", lambda: sample("encrypted.pdf"), "encrypted"),
        ("a.xlsx", encrypted_package, "encrypted"),
        ("a.docx", lambda: sample("old.doc"), "Office 2003"),
        ("a.pdf", lambda: b"%PDF-1.7\nand no more", "broken"),
        ("a.pptx", lambda: sample("deck.pptx")[:5000], "broken"),
        ("a.xlsx", lambda: sample("contract.docx"), "broken"),
        ("a.docx", lambda: bytes(range(256)), "broken"),
        ("a.docx", bomb, "unpacks to"),
    ],
)
def test_a_document_without_text_says_why(text_of, name, make, cause):
    with pytest.raises(scopefs.NotText, match=cause):
        text_of(name, make())


def test_comments_follow_their_page_or_sheet(text_of):
    assert text_of("comments.xlsx") == ["[sheet Prices]", "Kettle", "[comment A1] Ask Zoë first"]
    assert text_of("comments.pdf")[-1] == "[comment] A1: Ask Zoë first"
