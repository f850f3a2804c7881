"""Markdown files as GitHub reads them, through its own parser."""

import functools
import itertools
import os
import re
import shlex
import subprocess
from collections import Counter
from dataclasses import dataclass
from xml.etree import ElementTree

from harness.service import PROJECT

SHELL_OPERATORS = set("();<>|&")


def project_files(*patterns):
    """Outside build/ and hidden folders. A copy of the project has no git to ask."""
    folders = [path for path in PROJECT.glob("[!.]*") if path.is_dir() and path.name != "build"]
    found = [PROJECT.glob(pattern) for pattern in patterns]
    found += [folder.rglob(pattern) for folder in folders for pattern in patterns]
    return sorted(path for path in itertools.chain(*found) if "node_modules" not in path.parts)


def commands_in(script):
    """The words after each `thimble` that a script runs."""
    start = r"(?:^|[;&|(])\s*(?:(?:sudo|do|then|if|\w+=\S*) +)*(?:\S*/)?thimble +"
    script = re.sub(r"(?m)^\s*#.*", "", script).replace("\\\n", " ")
    for found in re.finditer(start, script, re.MULTILINE):
        rest = re.sub(r"\s\d>", " >", script[found.end() :]).replace("\n", "\n;")
        words = shlex.shlex(rest, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        yield list(itertools.takewhile(lambda word: not word or not set(word) <= SHELL_OPERATORS, words))


@dataclass
class Block:
    line: int
    language: str
    text: str

    @property
    def script(self):
        """Of a `console` block, what is typed after each prompt."""
        if self.language != "console":
            return self.text
        return "".join(re.findall(r"(?m)^\$ ((?:.*\\\n)*.*\n)", self.text))


def line_of(node):
    return int(node.get("sourcepos").split(":")[0])


class Page:
    def __init__(self, path):
        self.path = path
        command = ["cmark-gfm", "--to", "xml", "--sourcepos", "--extension", "table", path]
        self.tree = ElementTree.fromstring(subprocess.run(command, check=True, capture_output=True).stdout)

    @staticmethod
    @functools.cache
    def read(path):
        return Page(path)

    def place(self, line):
        return f"{os.path.relpath(self.path, PROJECT)}:{line}"

    def find(self, *kinds):
        return [node for kind in kinds for node in self.tree.iterfind(f".//{{*}}{kind}")]

    def in_html(self, attributes):
        for node in self.find("html_block", "html_inline"):
            yield from ((line_of(node), value) for value in re.findall(rf'\b(?:{attributes})="([^"]*)"', node.text))

    def links(self):
        """(line, target) for each link and picture."""
        yield from ((line_of(node), node.get("destination")) for node in self.find("link", "image"))
        yield from self.in_html("href|src|srcset")

    def anchors(self):
        found, seen = {value for _, value in self.in_html("id|name")}, Counter()
        for heading in self.find("heading"):
            title = "".join(node.text for node in heading.iter() if node.tag.endswith(("}text", "}code")))
            slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
        return found

    def inline_code(self):
        return [(line_of(node), node.text) for node in self.find("code")]

    def blocks(self, marked=None):
        """The blocks of code; or those that follow the comment `marked`, which nothing else may follow."""
        blocks = {
            line_of(node): Block(line_of(node), node.get("info", "").split(" ")[0], node.text or "")
            for node in self.find("code_block")
        }
        if not marked:
            return list(blocks.values())
        lines = [line_of(node) + 1 for node in self.find("html_block") if node.text.strip() == marked]
        assert set(lines) <= set(blocks), f"{self.path}: {marked} must be on the line before a block"
        return [blocks[line] for line in lines]
