"""Reading a web page as text, beside a text browser."""

import subprocess
from functools import partial

from bench.figures import Figure, interleave, timed
from standins.website import Website, page

SECTION = """<h2>Option {0}</h2><p>Sets <code>value_{0}</code>, as <a href="/guide/{0}">the guide</a> says &amp; more.
<ul><li>First<li>Second</ul><pre>configure({0})</pre><table><tr><th>Name<th>Default<tr><td>size<td>{0}</table>"""


def reading(stage):
    site, thimble = stage.closing(Website()), stage.thimble()
    thimble.run("network", "allow", f"localhost:{site.port}", "--internal")

    def ours(url):
        assert "## Option 1\n" in thimble.ask(f"!web {url}")

    def peer(url):
        command = ["w3m", "-dump", "-no-proxy", "-no-cookie", url]
        assert b"Option 1\n" in subprocess.check_output(command, env={"HOME": stage.folder(), "PATH": "/usr/bin"})

    for sections in (400, 8000):
        body = "".join(map(SECTION.format, range(sections)))
        site.pages["/"] = page(body)
        sides = [partial(timed, side, site.url) for side in (ours, peer)]
        work = f"`thimble ask '!web URL'` for {len(body) // 1000} kB of HTML; `w3m -dump URL`"
        yield Figure(work, *interleave(stage.rounds, *sides))
