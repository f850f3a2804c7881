"""What reading a few lines of a large file costs the service in memory."""

from concurrent.futures import ThreadPoolExecutor

from bench.figures import MB, Figure
from fixtures.limits import peak_added
from harness.remotes import Remote
from standins.model import ModelServer, call

LINES, LINE_BYTES = 800_000, 100


def three_lines(stage, count):
    """Each sample has a service of its own, since a process has only one peak."""
    model = stage.closing(ModelServer())
    thimble = stage.thimble(model.env)
    thimble.grant("acme/shop", Remote(stage.folder() / "shop.git", {"README.md": "# Shop\n"}))
    thimble.enable(stage.installation)
    threads = [f"thread-{number}" for number in range(count)]

    def ask_all(text):
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda thread: thimble.ask(text, thread=thread), threads))

    def read(path):
        answered = len(model.results)
        model.respond(lambda asked: "Done." if asked.step else call("read_file", path=path, end_line=3))
        ask_all("Read it.")
        return model.results[answered:]

    def read_log():
        assert sum(f"[{LINES} lines in all" in result for result in read("/tmp/log")) == count

    ask_all(f"!run yes $(printf '%0{LINE_BYTES - 1}d' 7) | head -n {LINES} >/tmp/log")
    read("README.md")
    added = peak_added(thimble, read_log)
    thimble.stop()
    return added


def read_file(stage):
    for count, work in ((1, "one thread"), (6, "six threads at once")):
        samples = [three_lines(stage, count) for _ in range(stage.rounds)]
        title = f"Peak memory added by reading three lines in {work}; the file"
        yield Figure(title, samples, [LINES * LINE_BYTES], at_most=5 * MB, unit="bytes")
