"""Copies an output folder's records while a robot may be writing to them."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from gridpatrol.errors import RecordsError, UsageError
from gridpatrol.storage.database import DATABASE_FILE, Records
from gridpatrol.storage.evidence import FOLDER
from gridpatrol.storage.robot_name import NAME_FILE


def back_up(records: Records, target: Path) -> None:
    """The target is itself an output folder. It appears only once it is whole."""
    if records.folder is None:
        raise UsageError("this copies an output folder; back a PostgreSQL database up with pg_dump")
    if target.exists():
        raise UsageError(f"{target} exists: name a new folder, so that no older backup is lost")
    draft = target.with_name(f".{target.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    (draft / FOLDER).mkdir(parents=True)
    try:
        with records.reading() as connection, closing(sqlite3.connect(draft / DATABASE_FILE)) as copy:
            source = connection.connection.driver_connection
            assert source is not None
            source.backup(copy)
        # Evidence is written before the row that names it, so the database must be copied first.
        for file in (records.folder / NAME_FILE, *(records.folder / FOLDER).glob("[!.]*")):
            with suppress(FileNotFoundError):
                shutil.copyfile(file, draft / file.relative_to(records.folder))
        draft.rename(target)
    except sqlite3.Error as error:
        raise RecordsError(f"{target}: {error}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
