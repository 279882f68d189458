"""Changing a site file, with its comments and layout kept."""

import fcntl
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.util import load_yaml_guess_indent

from gridpatrol.resources import writing_whole
from gridpatrol.site.loading import SiteFile, load_site, parse_site
from gridpatrol.site.model import FORMAT, Site

NEW_SITE = f"# A gridpatrol site.\nformat: {FORMAT}\n".encode()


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
    """A site file being changed."""

    def __init__(self, file: SiteFile) -> None:
        self.file = file
        # The loader accepts UTF-16 with a byte-order mark, as Notepad writes it, so that encoding is kept.
        self._encoding = "utf-16" if file.source[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8"
        text = file.source.decode(self._encoding).removeprefix("\ufeff")
        self._newline, text = "\r\n" if "\r\n" in text else "\n", text.replace("\r\n", "\n")
        _, indent, offset = load_yaml_guess_indent(text)
        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 4096
        self._yaml.indent(2, *((4, 2) if offset is None else (max(indent or 2, offset + 2), offset)))
        self.content = self._yaml.load(text) or self._yaml.load(f"{text}\nformat: {FORMAT}\n")

    def point(self, name: str) -> Any:
        """The point's entry, which is added if the site lacks it."""
        if not self.content.get("points"):
            self.content["points"] = CommentedSeq()
        names = list(self.file.site.by_id)
        if name not in names:
            self.content["points"].append(CommentedMap(id=on_one_line(name)))
        return self.content["points"][names.index(name) if name in names else -1]

    def checked(self) -> SiteFile:
        stream = io.StringIO(newline=self._newline)
        self._yaml.dump(self.content, stream)
        return parse_site(self.file.path, stream.getvalue().encode(self._encoding), type(self.file.site))


@contextmanager
def editing(path: Path, model: type[Site]) -> Iterator[SiteDraft]:
    """Edit a site file under a lock. It is written only if the block raises no error and the result is valid."""
    path = path.expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        draft = SiteDraft(load_site(path, model) if path.exists() else parse_site(path, NEW_SITE, model))
        yield draft
        with writing_whole(path.resolve()) as stream:
            stream.write(draft.checked().source)
    finally:
        os.close(folder)
