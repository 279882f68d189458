"""Reads a site file.

Every value stays text until the model converts it, because YAML's own rules would turn 12:30 and 007 into numbers.
"""

import gc
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from gridpatrol.errors import UsageError
from gridpatrol.site.model import FORMAT, InspectionPoint, Site, SiteProblem, suggestion

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 20_000_000, 20, 3_000_000
SHOWN_PROBLEMS = 10
NULLS = {"", "~", "null", "Null", "NULL"}
HINTS = {
    "missing": "this key is needed",
    "model_type": "expected lines of 'key: value'",
    "tuple_type": "expected a list: put '- ' before each entry, or [ ] around them",
    "float_parsing": "expected a number, with a point for its decimals and no unit",
    "too_long": "there are too many values: a comma may stand for a decimal point",
}


@dataclass(frozen=True)
class SiteFile:
    path: Path
    site: Site
    source: bytes

    def reference(self, point: InspectionPoint) -> Path:
        """The path of the point's reference picture. Backslashes are read as separators, as on Windows."""
        assert point.reference
        return self.path.parent / PureWindowsPath(point.reference).as_posix()

    def refuse(self, problems: Iterable[SiteProblem]) -> None:
        """Raise a UsageError that lists these problems with their line numbers, if there are any."""
        _refuse(self.path, self.source, list(problems))


def load_site(path: str | Path, model: type[Site]) -> SiteFile:
    """Read and validate a site file. `model` comes from the inspector registry, and says which keys a part may have."""
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB")
        return parse_site(path, path.read_bytes(), model)
    except OSError as error:
        raise UsageError(f"cannot read the site file {path}: {error.strerror}") from error


def parse_site(path: Path, source: bytes, model: type[Site]) -> SiteFile:
    # Pause the garbage collector: a large site makes a million small objects, which it would scan again and again.
    collecting = gc.isenabled()
    gc.disable()
    try:
        content = _content(source)
        stated = str(content.get("format", "")) if isinstance(content, dict) else ""
        if stated.isdecimal() and int(stated) > FORMAT:
            raise UsageError(f"{path} has format {stated}, which needs a later gridpatrol")
        site = model.model_validate(content)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "indent with spaces, not tabs" if b"\t" in source else "check the indentation, brackets and quotes"
        fix = f": {hint}" if error.context or isinstance(error, yaml.scanner.ScannerError) else ""
        raise UsageError(f"{path}, line {line}: {error.problem}{fix}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except ValidationError as error:
        _refuse(path, source, [(problem["loc"], _explained(problem, model)) for problem in error.errors()])
        raise
    finally:
        if collecting:
            gc.enable()
    loaded = SiteFile(path, site, source)
    loaded.refuse(site.cross_problems())
    return loaded


def _content(source: bytes) -> Any:
    """Build dictionaries, lists and strings from the YAML parser's events.

    PyYAML's own constructor is several times slower, accepts a repeated key silently, and has no size limits.
    """
    parser = yaml.CBaseLoader(source)
    next_event: Callable[[], Any] = parser.get_event
    anchors: dict[str, tuple[Any, int]] = {}
    count = 0

    def fail(event: Any, problem: str) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)

    def value(event: Any, depth: int) -> Any:
        nonlocal count
        kind, before = type(event), count
        count += 1
        if kind is yaml.ScalarEvent:
            built: Any = None if event.value in NULLS and not event.style else event.value
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise fail(event, f"*{event.anchor} names no anchor above it: put text that begins with * in quotes")
            count += anchors[event.anchor][1]
            if count > MAX_VALUES:
                raise fail(event, f"the aliases make more than {MAX_VALUES} values")
            return anchors[event.anchor][0]
        elif depth > MAX_DEPTH:
            raise fail(event, f"it is nested more than {MAX_DEPTH} deep")
        elif kind is yaml.SequenceStartEvent:
            built = []
            while type(item := next_event()) is not yaml.SequenceEndEvent:
                built.append(value(item, depth + 1))
        else:
            built = mapping(depth)
        if event.anchor:
            anchors[event.anchor] = built, count - before
        return built

    def mapping(depth: int) -> dict[str, Any]:
        built: dict[str, Any] = {}
        while type(key := next_event()) is not yaml.MappingEndEvent:
            if type(key) is not yaml.ScalarEvent or key.value in built:
                raise fail(key, "this key is given twice, or is no text: keep one")
            built[key.value] = value(next_event(), depth + 1)
        if "<<" in built:
            merged = built.pop("<<")
            for other in merged if isinstance(merged, list) else [merged]:
                built = other | built if isinstance(other, dict) else built | {"<<": other}
        # A key without a value is treated as absent.
        return {name: each for name, each in built.items() if each is not None} if None in built.values() else built

    next_event()
    if type(next_event()) is yaml.StreamEndEvent:
        return {}
    content = value(next_event(), 0)
    next_event()
    if type(after := next_event()) is not yaml.StreamEndEvent:
        raise fail(after, "a second document begins here: take the line '---' out")
    return {} if content is None else content


def _explained(problem: Any, model: type[Site]) -> str:
    if problem["type"] == "extra_forbidden":
        return (
            f"there is no such key{suggestion(problem['loc'][-1], _model_at(model, problem['loc'][:-1]).model_fields)}"
        )
    return HINTS.get(problem["type"]) or str(problem["msg"]).removeprefix("Value error, ")


def _model_at(model: Any, keys: tuple[str | int, ...]) -> type[BaseModel]:
    for key in (key for key in keys if isinstance(key, str)):
        declared = model.model_fields[key].annotation
        model = next(iter(get_args(declared)), declared)
    return model  # type: ignore[no-any-return]


def _refuse(path: Path, source: bytes, problems: list[SiteProblem]) -> None:
    if not problems:
        return
    root = yaml.compose(source, yaml.CBaseLoader)
    lines = [
        f"{path}, line {_line(root, keys)}: {next((f'{k}: ' for k in keys[::-1] if isinstance(k, str)), '')}{text}"
        for keys, text in problems[:SHOWN_PROBLEMS]
    ]
    if len(problems) > SHOWN_PROBLEMS:
        lines.append(f"and {len(problems) - SHOWN_PROBLEMS} more")
    raise UsageError("\n".join(lines))


def _line(node: Any, keys: tuple[str | int, ...]) -> int:
    line: int = node.start_mark.line
    for key in keys:
        if isinstance(node, yaml.MappingNode) and (found := [pair for pair in node.value if pair[0].value == key]):
            line, node = found[0][0].start_mark.line, found[0][1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
            line = node.start_mark.line
    return line + 1
