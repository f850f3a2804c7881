"""read_file and edit_file on what is not text in UTF-8: PDFs, workbooks and other encodings."""

import re
import subprocess
import zlib
from pathlib import Path

import pytest

from fixtures.documents import archive, locked_pdf, pdf, workbook
from fixtures.git import value_of
from standins.model import call

INVOICE = [["Item", "Count", "Price"], ["Café mug", "1", "12"], ["Jug", "2", "30"]]
TOKEN = "ghp" + "_" + "a1B2c3D4e5F6" * 3
MENU = "Café\nprice: 3\n".encode("cp1252")
WRITE_BOOK = """
import datetime, sys, openpyxl
book = openpyxl.Workbook()
book.active.title = "Coûts"
for row in ["Day", "Amount"], [datetime.date(2026, 3, 1), 0.1 + 0.2], ["Total", "=SUM(B2:B2)"]:
    book.active.append(row)
book.create_sheet("Notes").sheet_state = "hidden"
book["Notes"]["AB7"] = "東京"
book.save(sys.argv[1])
"""


@pytest.fixture(params=["standard", "coding"])
def with_files(request, model, new_thimble, new_remote):
    def start(files):
        if request.param == "coding":
            return request.getfixturevalue("coding")(files, env=model.env)
        thimble = new_thimble(model.env).start()
        thimble.grant("acme/shop", new_remote("shop", files))
        return thimble

    return start


def results_of(model, thimble, *calls, options=()):
    model.script(list(calls), "Done.")
    thimble.ask("Look", *options)
    return [result.text for result in model.results[-len(calls) :]]


def read(path, **args):
    return call("read_file", path=path, **args)


def rows_in(text):
    return [re.split(" {2,}", line) for line in re.findall(r"^\d+\t(.*)", text, re.M)]


def test_documents_are_read_wherever_they_are(with_files, model, folder):
    subprocess.run(["/usr/bin/python3", "-c", WRITE_BOOK, folder / "book.xlsx"], check=True)
    long = [[[f"Clause {page}.{line} " + "word " * 12] for line in range(50)] for page in range(1, 21)]
    (folder / "sent.pdf").write_bytes(pdf(INVOICE, [], [[TOKEN]]))
    thimble = with_files(
        {
            "docs/invoice.pdf": pdf(INVOICE),
            "sideways": b"\r\n" + pdf(INVOICE, rotate=90),
            "long.pdf": pdf(*long),
            "book.xlsx": (folder / "book.xlsx").read_bytes(),
        }
    )
    invoice, at_ref, sideways, sent, start, book, sent_book = results_of(
        model,
        thimble,
        read("docs/invoice.pdf"),
        read("docs/invoice.pdf", ref="main"),
        read("sideways"),
        read("/workspace/attachments/sent.pdf"),
        read("long.pdf"),
        read("book.xlsx"),
        read("/workspace/attachments/book.xlsx"),
        options=("--file", folder / "sent.pdf", "--file", folder / "book.xlsx"),
    )
    assert rows_in(invoice) == rows_in(at_ref) == rows_in(sideways) == [["[page 1]"], *INVOICE]
    assert "Café mug" in sent and "[page 3]" in sent and TOKEN not in sent
    assert re.search(r"Pages with no text .*: 2\.", sent)
    assert "A2: 2026-03-01 | B2: 0.3\n" in book and "B3: =SUM(B2:B2) → (no stored value)" in book
    assert "Coûts!B3" in book and '"Notes" (hidden) at line 5' in book and "6\tAB7: 東京" in book
    assert rows_in(sent_book) == rows_in(book)

    next_line = int(re.search(r"start_line (\d+)", start)[1])
    rest, end = results_of(model, thimble, read("long.pdf", start_line=next_line), read("long.pdf", start_line=1020))
    assert f"\n{next_line - 1}\t" in start and f"\n{next_line}\t" in rest
    assert "20 pages" in end and "Clause 20.49" in end and "Clause 20.49" not in start


def test_a_bad_document_gets_its_cause_and_the_next_call_works(talker, model, folder):
    row = '<row><c t="s"><v>0</v></c></row>'
    cases = {
        "locked.pdf": (locked_pdf(), "invalid: .*encrypted"),
        "cut.pdf": (pdf(INVOICE)[:40], "invalid: .*damaged"),
        "scan.pdf": (pdf([]), "no text, so it may be scanned"),
        "cut.xlsx": (workbook({"A": row})[:200], "invalid: .*damaged"),
        "torn.xlsx": (workbook({"A": "", "B": "<row>"}), 'invalid: .*sheet "B"'),
        "photos.zip": (archive({"a.txt": "a"}), "invalid: .*zip archive"),
        "huge.xlsx": (workbook({"A": row * 20_000}, f"<si><t>{'x' * 1000}</t></si>"), "too large .* stops at row 16"),
        "fine.pdf": (pdf(INVOICE), "Café mug"),
    }
    for name, (content, _) in cases.items():
        (folder / name).write_bytes(content)
    options = [option for name in cases for option in ("--file", folder / name)]
    results = results_of(model, talker, *(read(f"/workspace/attachments/{name}") for name in cases), options=options)
    for result, (_, expected) in zip(results, cases.values(), strict=True):
        assert re.search(expected, result), result[:500]
    assert not re.search("poppler|gsf|freexl", Path(f"/proc/{talker.process.pid}/maps").read_text())


@pytest.mark.slow
def test_a_page_that_takes_too_long_is_given_up(talker, model, folder):
    drawn = zlib.compress(b"BT /F 1 Tf 9 9 Td (word) Tj ET\n" * 30_000_000, 1)
    endless = re.sub(
        rb"(?s)/Length \d+>>stream\n.*\nendstream",
        lambda _: b"/Length %d>>stream\n%s\nendstream" % (len(drawn), drawn),
        pdf([["x"]]),
    )
    (folder / "endless.pdf").write_bytes(endless)
    (folder / "fine.pdf").write_bytes(pdf(INVOICE))
    options = ("--file", folder / "endless.pdf", "--file", folder / "fine.pdf")
    paths = "/workspace/attachments/endless.pdf", "/workspace/attachments/fine.pdf"
    given_up, fine = results_of(model, talker, *map(read, paths), options=options)
    assert "too_large: " in given_up and "Café mug" in fine


def test_a_file_that_is_not_utf8_is_named_and_never_mixed(with_files, model):
    thimble = with_files({"menu.txt": MENU, "wide.txt": "Café\r\n".encode("utf-16"), "plain.txt": "Café\n"})
    shown, wide, *refusals, ascii_edit, plain_edit, after = results_of(
        model,
        thimble,
        read("menu.txt"),
        read("wide.txt"),
        call("edit_file", path="menu.txt", old="price: 3", new="très cher"),
        call("edit_file", path="menu.txt", old="Café", new="Tea"),
        call("write_file", path="menu.txt", content="Caf\ufffd\nprice: 5\n"),
        call("edit_file", path="menu.txt", old="3", new="4"),
        call("edit_file", path="plain.txt", old="Café", new="Thé"),
        read("menu.txt"),
    )
    assert "line 1 is not UTF-8" in shown and "iconv" in shown
    assert "UTF-16" in wide and "1\tCafé\n" in wide
    assert all(re.search(r"(?s)invalid: .*line 1 is not UTF-8.*iconv", refusal) for refusal in refusals), refusals
    assert "Edited" in ascii_edit and "Edited" in plain_edit and "1\tCaf\ufffd\n2\tprice: 4\n" in after
    if thimble.json("sandbox", "status")["awake"]:
        assert value_of(thimble, "od -An -tx1 menu.txt | tr -d ' \\n'") == MENU.replace(b"3", b"4").hex()
