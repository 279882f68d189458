"""Locates, reads and validates the shipped configuration and models, or the user's own files in their place."""

import difflib
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from zoneinfo import ZoneInfo, available_timezones

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from gridpatrol.errors import UsageError

CONFIG = Path(__file__).parent / "data" / "config"
MODELS = Path(__file__).parent / "data" / "models"
MAX_BYTES, MAX_DEPTH, MAX_VALUES = 1_000_000, 20, 100_000


class Strict(BaseModel):
    """Validated, immutable data in which a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def locate(what: str, name: str, folder: Path, suffix: str) -> Path:
    """Resolve the name of a shipped file, or the path of the user's own."""
    shipped = {path.stem: path for path in sorted(folder.glob(f"*{suffix}"))}
    if name in shipped:
        return shipped[name]
    path = Path(name).expanduser()
    if not path.is_file():
        raise UsageError(f"unknown {what} '{name}': give a file, or one of {', '.join(shipped)}")
    return path


def read_yaml(path: Path, secret: bool = False) -> dict[str, Any]:
    """Read a YAML file that holds one mapping. With `secret`, error messages do not quote the file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB")
        loader = yaml.SafeLoader(path.read_bytes())
        tree = loader.get_single_node()
        if tree and _is_too_deep(tree):
            raise UsageError(f"{path} is nested more than {MAX_DEPTH} deep, or has more than {MAX_VALUES} values")
        content = tree and loader.construct_document(tree)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path}: a value is nested too deep, or looks like a date or number and is none") from error
    except (OSError, yaml.YAMLError) as error:
        if secret and isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            raise UsageError(f"{path}, line {error.problem_mark.line + 1}: not YAML; try quotes around it") from None
        raise UsageError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise UsageError(f"{path}: expected lines of 'key: value'")
    return content


def _is_too_deep(tree: yaml.Node) -> bool:
    """Whether the document is nested too deeply or has too many values.

    Aliases are counted as if expanded, since a few lines of them can expand to fill the memory.
    """
    level = [tree]
    for _ in range(MAX_DEPTH):
        lists = (node.value for node in level if isinstance(node, yaml.CollectionNode))
        values = (entry[1] if isinstance(entry, tuple) else entry for entries in lists for entry in entries)
        if len(level := list(itertools.islice(values, MAX_VALUES))) == MAX_VALUES:
            break
    return bool(level)


@contextmanager
def writing_whole(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Write a file atomically: after a crash, it has either its old or its complete new content.

    A file that already exists keeps its permissions, and `mode` applies to a new one.
    """
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            if path.exists():
                os.fchmod(stream.fileno(), path.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def time_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        near = difflib.get_close_matches(name, available_timezones(), 1)
        raise UsageError(f"unknown time zone '{name}': give a name like {[*near, 'Europe/Berlin'][0]}") from error


def validate[Model: BaseModel](model: type[Model], content: object, origin: object) -> Model:
    """Build `model` from `content`, or name each wrong key in one line."""
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problems = (
            ": ".join(filter(None, (".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, "))))
            for problem in error.errors()
        )
        raise UsageError(f"{origin}: {'; '.join(problems)}") from error


def read_extending(what: str, name: str, folder: Path, _seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Read a shipped or user's YAML file, merged over the file that its key `extends` names."""
    path = locate(what, name, folder, ".yaml")
    if path.resolve() in _seen:
        raise UsageError(f"{path} extends itself")
    content = read_yaml(path)
    if "extends" not in content:
        return content
    parent = str(content.pop("extends"))
    beside = str(path.parent / parent) if (path.parent / parent).is_file() else parent
    return merge(read_extending(what, beside, folder, (*_seen, path.resolve())), content)


def merge(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Merge `over` into `under`. Nested mappings are merged key by key, and other values are replaced."""
    nested = {key for key, value in over.items() if isinstance(value, dict) and isinstance(under.get(key), dict)}
    return under | {key: merge(under[key], value) if key in nested else value for key, value in over.items()}
