"""Changing a site file, with its comments and layout kept."""

import fcntl
import io
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.util import load_yaml_guess_indent

from gridpatrol.resources import writing_whole
from gridpatrol.site.loading import SiteFile, load_site, parse_site
from gridpatrol.site.model import FORMAT, Site

NEW_SITE = f"# A gridpatrol site.\nformat: {FORMAT}\n".encode()
STAND_IN = re.compile(r"(?m)^( *)- +gridpatrol-cut-(\d+)\n")
UNCUTTABLE = re.compile(r"[\s\[{,]&\S|gridpatrol-cut-|[\r\x85\u2028\u2029]")
"""An anchor, or a line break that YAML and Python may count differently."""


def on_one_line(content: Any) -> Any:
    """Convert content to YAML's one-line flow style, in which poses and parts are written.

    Text that YAML could take for a number or a time is quoted.
    """
    if isinstance(content, dict):
        made: Any = CommentedMap((key, on_one_line(value)) for key, value in content.items() if value is not None)
    elif isinstance(content, list | tuple):
        made = CommentedSeq(map(on_one_line, content))
    elif isinstance(content, str):
        return content if content[:1].isalpha() else DoubleQuotedScalarString(content)
    else:
        return int(content) if isinstance(content, float) and content.is_integer() else content
    made.fa.set_flow_style()
    return made


class SiteDraft:
    """A site file in which one point is being changed. `entry` is that point, which is added if the site lacks it."""

    def __init__(self, file: SiteFile, name: str) -> None:
        self.file = file
        # The loader accepts UTF-16 with a byte-order mark, as Notepad writes it, so that encoding is kept.
        self._encoding = "utf-16" if file.source[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
        text = file.source.decode(self._encoding).removeprefix("\ufeff")
        self._newline, text = "\r\n" if "\r\n" in text else "\n", text.replace("\r\n", "\n")
        names = list(file.site.by_id)
        text, self._cuts = _cut_other_points(text, names.index(name) if name in names else len(names) - 1)
        _, indent, offset = load_yaml_guess_indent(text)
        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 4096
        self._yaml.indent(2, *((4, 2) if offset is None else (max(indent or 2, offset + 2), offset)))
        self._content = self._yaml.load(text) or self._yaml.load(f"{text}\nformat: {FORMAT}\n")
        if not self._content.get("points"):
            self._content["points"] = CommentedSeq()
        if name not in names:
            self._content["points"].append(CommentedMap(id=on_one_line(name)))
        self.entry: Any = self._content["points"][names.index(name) if name in names else -1]

    def checked(self) -> SiteFile:
        stream = io.StringIO()
        self._yaml.dump(self._content, stream)
        text = STAND_IN.sub(self._pasted, stream.getvalue()).replace("\n", self._newline)
        return parse_site(self.file.path, text.encode(self._encoding), type(self.file.site))

    def _pasted(self, stand_in: re.Match[str]) -> str:
        """The point's own text, indented as the rest of the file now is."""
        own = self._cuts[int(stand_in[2])]
        return re.sub(f"(?m)^ {{{own.index('-')}}}(?=.)", stand_in[1], own)


def _cut_other_points(text: str, kept: int) -> tuple[str, dict[int, str]]:
    """The text with one short line in place of each other point, and the text of those points by their numbers.

    The library that keeps comments would need a minute for a site of 2,000 points. The last point stays, as its end is
    not known. Nothing is cut from a file in which one point may refer to another.
    """
    root = None if UNCUTTABLE.search(text) else yaml.compose(text, yaml.CBaseLoader)
    points = next((value for key, value in root.value if key.value == "points"), None) if root else None
    if not isinstance(points, yaml.SequenceNode) or points.flow_style:
        return text, {}
    lines, cuts = text.splitlines(keepends=True), {}
    starts = [point.start_mark.line for point in points.value]
    if all(lines[start].lstrip(" ").startswith("- ") for start in starts):
        for number, (start, end) in enumerate(itertools.pairwise(starts)):
            if number != kept:
                cuts[number] = own = "".join(lines[start:end])
                lines[start:end] = [f"{own[: own.index('-')]}- gridpatrol-cut-{number}\n", *[""] * (end - start - 1)]
    return "".join(lines), cuts


@contextmanager
def editing(path: Path, model: type[Site], point: str) -> Iterator[SiteDraft]:
    """Edit a point under a lock. The file is written only if the block raises no error and the result is valid."""
    path = path.expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        draft = SiteDraft(load_site(path, model) if path.exists() else parse_site(path, NEW_SITE, model), point)
        yield draft
        with writing_whole(path.resolve()) as stream:
            stream.write(draft.checked().source)
    finally:
        os.close(folder)
