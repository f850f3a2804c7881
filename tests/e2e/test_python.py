"""The python tool, in both tiers."""

import csv
import hashlib
import re
import subprocess

import pytest
from PIL import Image

from fixtures.workspaces import wait_asleep
from standins.model import call

LOST = "state was lost"
STATEMENT = (
    "Date;Payee;Category;Amount\r\n"
    "01.03.2026;Bäckerei Müller;Café;0,10\r\n"
    "02.03.2026;Crêperie – 5 € menu;Café;0,20\r\n"
    '03.03.2026;"Miete; März";Rent;1.250,00\r\n'
    "04.03.2026;Bahn;Travel;89,99\r\n"
    "05.03.2026;Bahn (refund);Travel;-19,99\r\n"
)
TOTALS = [["Category", "Amount"], ["Café", "0.30"], ["Rent", "1250.00"], ["Travel", "70.00"]]
TO_XLSX = """
import csv, sys, openpyxl
book = openpyxl.Workbook()
for row in csv.reader(sys.stdin, delimiter=";"):
    book.active.append(row)
book.save(sys.argv[1])
"""
ANALYSIS = """
import hashlib, decimal, pandas, matplotlib.pyplot as plt
path, encoding = {path!r}, {encoding!r}
print(hashlib.sha256(open(path, "rb").read()).hexdigest())
rows = pandas.read_excel(path) if encoding == "binary" else pandas.read_csv(path, sep=";", encoding=encoding, dtype=str)
rows["Amount"] = [decimal.Decimal(text.replace(".", "").replace(",", ".")) for text in rows["Amount"]]
totals = rows.groupby("Category")["Amount"].sum()
totals.to_csv("spending.csv")
totals.astype(float).plot.bar(color="#ff0000", title="Spending")
plt.show()
", ".join(f"{{name}} {{amount}}" for name, amount in totals.items())
"""
CONTRAST = """
def luminance(colour):
    parts = [int(colour[i : i + 2], 16) / 255 for i in (1, 3, 5)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
ratio = (luminance("#ffffff") + 0.05) / (luminance("#767676") + 0.05)
"""


def share_of(image, colour):
    counts = {value: count for count, value in image.convert("RGB").getcolors(1 << 24)}
    return counts.get(colour, 0) / (image.width * image.height)


def analyse(conversation):
    """Knows nothing of the file but what Thimble has told it, and what German banks use in place of UTF-8."""
    path, encoding = re.findall(r"Path: (.*)\nSize: .*\nEncoding: (.*)", conversation.text)[-1]
    return call("python", code=ANALYSIS.format(path=path, encoding="cp1252" if "not UTF-8" in encoding else encoding))


def post_results(conversation):
    paths = re.findall(r"\[(?:figure|wrote) (\S+\.(?:png(?=:)|csv))", conversation.results[-1].text)
    return [call("post_file", path=path) for path in paths]


def report_totals(conversation):
    return re.search(r"'(Café .*)'", conversation.results[-3].text)[1]


def test_a_bank_statement_gives_exact_totals_a_chart_and_a_table(model, talker, folder):
    talker.configure(scratch_run_s=300)
    for number, encoding in enumerate(["UTF-8", "UTF-16", "Windows-1252", "binary"]):
        statement = folder / f"relevé de mars {number}.{'xlsx' if encoding == 'binary' else 'csv'}"
        if encoding == "binary":
            subprocess.run(["/usr/bin/python3", "-c", TO_XLSX, statement], input=STATEMENT.encode(), check=True)
        else:
            statement.write_bytes(STATEMENT.encode(encoding))
        out = folder / f"out{number}"
        out.mkdir()
        model.script(analyse, post_results, report_totals)
        reply = talker.ask("What did I spend, by category?", "--file", statement, "--out", out)

        told = model.requests[-1].text.rsplit("<attachment>", 1)[1]
        assert ("are not UTF-8" if encoding == "Windows-1252" else f"Encoding: {encoding}\n") in told
        assert ("Crêperie – 5 € menu" in told) == encoding.startswith("UTF")
        computed = model.results[-3]
        assert hashlib.sha256(statement.read_bytes()).hexdigest() in computed
        assert share_of(computed.images[0], (255, 0, 0)) > 0.05
        assert "Café 0.30, Rent 1250.00, Travel 70.00" in reply
        assert list(csv.reader((out / "spending.csv").read_text().splitlines())) == TOTALS
        with Image.open(next(out.glob("*.png"))) as chart:
            assert share_of(chart, (255, 0, 0)) > 0.05


@pytest.fixture(params=["standard", "coding"])
def python(request, model):
    if request.param == "coding":
        thimble = request.getfixturevalue("coding")(env=model.env)
    else:
        thimble = request.getfixturevalue("talker")
        thimble.configure(scratch_run_s=300)

    def run(code, **args):
        return model.run_tool(thimble, "python", code=code, **args)

    return run


def test_variables_output_errors_and_files(python):
    assert LOST not in python(CONTRAST)
    assert python("round(ratio, 2), ratio >= 4.5").text.endswith("(4.54, True)\n")
    assert "NameError" in python("ratio", thread="other")

    mixed = python("import os, sys\nprint('one')\nprint('two', file=sys.stderr)\nos.system('echo three')\n'fö' + 'ur'")
    assert mixed.text.endswith("one\ntwo\nthree\n'föur'\n") and not mixed.is_error
    failed = python("partial = 1\nluminance(None)")
    assert failed.is_error and "TypeError" in failed and "int(colour[i" in failed and "kernel.py" not in failed
    assert "SyntaxError" in python("1 +")
    assert "EOFError" in python("input()")
    assert "SystemExit: 3" in python("sys.exit(3)")
    assert "[1, 4, 9]" in python(
        "import multiprocessing\ndef square(n): return n * n\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool: squares = pool.map(square, [1, 2, 3])\nsquares"
    )
    made = python("os.makedirs('out'); open('out/é 1.txt', 'w').write('12345'); open(b'odd\\xff', 'w').close()")
    assert "out/é 1.txt (5 bytes)]" in made and made.text.count("[wrote") == 2
    long = python("print('start', 'x' * 200_000, 'end')")
    assert "start" in long and "end" in long and len(long.text) < 40_000
    survived = python("sys.stdout.close(); partial + 41")
    assert "42" in survived and LOST not in survived and "é 1.txt" not in survived


def test_a_crash_or_a_time_out_says_that_the_state_was_lost(python):
    for code, args, words in [
        ("import ctypes; ctypes.string_at(0)", {}, "Segmentation fault"),
        ("import time; time.sleep(100)", {"timeout_s": 2}, "timed_out"),
    ]:
        python("kept = 1")
        ended = python(code, **args)
        assert ended.is_error and words in ended and LOST in ended
        assert "(False, 42)" in python("'kept' in dir(), 6 * 7")


def test_each_figure_reaches_the_model_once(python):
    result = python(
        "import openpyxl, pandas, matplotlib.pyplot as plt\n"
        "plt.bar([1], [1], color='#ff0000'); plt.show()\n"
        "plt.bar([1], [1], color='#00ff00'); plt.savefig('saved.png')\n"
        "plt.figure(); bars = plt.bar([1], [1], color='#0000ff')"
    )
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
    assert all(share_of(image, colour) > 0.3 for image, colour in zip(result.images, colours, strict=True))
    assert "saved.png" in result and "Warning" not in result
    assert not python("1").images


def test_in_the_coding_tier_it_sees_the_repository_and_ends_with_sleep(model, coding):
    thimble = coding({"prices.py": "TOTAL = 42\n"}, env=model.env)
    thimble.run("repo", "variable", "acme/shop", "TEST_TOKEN", "not-for-the-model")
    result = model.run_tool(thimble, "python", code="import os, prices; prices.TOTAL, os.environ['TEST_TOKEN']")
    assert "(42, '[masked:TEST_TOKEN]')" in result

    # As when a repository brings a Python of its own.
    thimble.ask("!run /usr/bin/python3 -m venv --without-pip ~/.local; rm ~/.venv/bin/python*")
    result = model.run_tool(thimble, "python", code="import sys, prices; sys.prefix")
    assert LOST in result and "/.local" in result
    thimble.configure(idle_sleep_s=1)
    wait_asleep(thimble)
    result = model.run_tool(thimble, "python", code="prices")
    assert LOST in result and "NameError" in result
