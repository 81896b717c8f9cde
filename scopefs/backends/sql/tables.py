"""The stored format, and every statement that touches it.

Statements are built with SQLAlchemy and compiled once, on first use, to text for the driver.

A file's key is its volume (`files/acme/`) followed by its path. With one column in byte order, each
look-up is a point or a range of one index, whatever the planner believes about a tenant's size.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import CreateTable

FORMAT_VERSION = 1
CHUNK_BYTES = 256 * 1024
"""A file up to this size lies in its own row, and a larger one in chunks. Part of the format."""
MAX_PREFIX_BYTES = 48
"""PostgreSQL silently cuts names at 63 bytes."""

_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_SLASH = sa.literal_column("'/'", sa.Text)
_AFTER_SLASH = sa.literal_column("'0'", sa.Text)


def key_range(prefix: str) -> dict[str, str]:
    """The bounds of the keys that start with `prefix`, which ends in "/"."""
    return {"low": prefix, "high": f"{prefix[:-1]}0"}


def _in_range(column: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    return (column >= sa.bindparam("low")) & (column < sa.bindparam("high"))


class Statements(ABC):
    dialect: sa.Dialect

    def __init__(self, prefix: str, schema: str | None) -> None:
        if len(prefix.encode()) > MAX_PREFIX_BYTES:
            raise ValueError(f"table_prefix is over {MAX_PREFIX_BYTES} bytes. Use a shorter one.")
        self.schema = schema
        self.metadata = sa.MetaData(schema=schema)
        self.format = sa.Table(
            f"{prefix}format", self.metadata, sa.Column("version", sa.Integer, nullable=False)
        )
        self.files = sa.Table(
            f"{prefix}files",
            self.metadata,
            sa.Column("key", _KEY, primary_key=True),
            sa.Column("size", sa.BigInteger, nullable=False),
            sa.Column("modified", sa.Double, nullable=False),
            sa.Column("version", sa.Text, nullable=False),
            sa.Column("content_type", sa.Text),
            sa.Column("chunk_set", _KEY),
            # Last, so that SQLite reaches the other columns without reading past it.
            sa.Column("data", sa.LargeBinary),
        )
        self.chunks = sa.Table(
            f"{prefix}chunks",
            self.metadata,
            sa.Column("chunk_set", _KEY, primary_key=True),
            sa.Column("number", sa.BigInteger, primary_key=True),
            sa.Column("data", sa.LargeBinary, nullable=False),
        )
        self.changes = sa.Table(
            f"{prefix}changes",
            self.metadata,
            sa.Column("volume", _KEY, primary_key=True),
            sa.Column("number", sa.BigInteger, primary_key=True),
            sa.Column("batch", sa.Text, nullable=False),
            sa.Column("key", _KEY, nullable=False),
            sqlite_with_rowid=False,
        )
        self._info = self.files.c["size", "modified", "version", "content_type"]

    @abstractmethod
    def _listed_keys(self) -> sa.TableValuedAlias:
        """The list in the parameter `keys`, as a table with the column `value`."""

    @abstractmethod
    def _insert(self, table: sa.Table) -> Any:
        """The dialect's own INSERT, which has `on_conflict_do_update`."""

    def _text(self, statement: sa.ClauseElement) -> str:
        return str(statement.compile(dialect=self.dialect))

    @cached_property
    def create(self) -> list[str]:
        stamp = self.format.insert().values(version=sa.literal_column(str(FORMAT_VERSION)))
        tables = map(CreateTable, self.metadata.tables.values())
        return [*map(self._text, tables), self._text(stamp)]

    @cached_property
    def format_version(self) -> str:
        return self._text(sa.select(sa.func.max(self.format.c.version)))

    @cached_property
    def stat(self) -> str:
        return self._text(sa.select(*self._info).where(self.files.c.key == sa.bindparam("key")))

    @cached_property
    def read_row(self) -> str:
        files = self.files.c
        wanted = files.key == sa.bindparam("key")
        return self._text(sa.select(*self._info, files.chunk_set, files.data).where(wanted))

    @cached_property
    def read_chunks(self) -> str:
        """One statement, so that the chunks belong to the version beside them."""
        files, chunks = self.files, self.chunks
        wanted = chunks.c.number.between(sa.bindparam("first"), sa.bindparam("last"))
        return self._text(
            sa.select(*self._info, chunks.c.number, sa.func.coalesce(files.c.data, chunks.c.data))
            .outerjoin_from(files, chunks, (chunks.c.chunk_set == files.c.chunk_set) & wanted)
            .where(files.c.key == sa.bindparam("key"))
        )

    @cached_property
    def read_many(self) -> str:
        files, listed = self.files, self._listed_keys()
        return self._text(
            sa.select(files.c.key, *self._info, files.c.data).join_from(
                listed, files, files.c.key == listed.c.value
            )
        )

    @cached_property
    def scan(self) -> str:
        key = self.files.c.key
        return self._text(sa.select(key, *self._info).where(_in_range(key)))

    @cached_property
    def volumes_with_files(self) -> str:
        volume = self.changes.c.volume
        # Steps from one volume to the next through the index, where DISTINCT reads every row.
        least = sa.select(sa.func.min(volume).label("volume"))
        volumes = least.where(_in_range(volume)).cte("volumes", recursive=True)
        following = least.where(volume > volumes.c.volume, volume < sa.bindparam("high"))
        volumes = volumes.union_all(
            sa.select(following.scalar_subquery()).where(volumes.c.volume.is_not(None))
        )
        folder = sa.func.rtrim(volumes.c.volume, _SLASH, type_=sa.Text)
        return self._text(sa.select(volumes).where(self._first_key_below(folder).is_not(None)))

    def _first_key_below(self, folder: sa.ColumnElement[str]) -> sa.ScalarSelect[Any]:
        # PostgreSQL answers min() from the index, where for EXISTS it may scan the table.
        key = self.files.alias("below").c.key
        inside = (key > folder + _SLASH) & (key < folder + _AFTER_SLASH)
        return sa.select(sa.func.min(key)).where(inside).scalar_subquery()

    def _last_change_number(self) -> sa.ScalarSelect[Any]:
        log = self.changes.alias("log").c
        last = sa.select(sa.func.max(log.number)).where(log.volume == sa.bindparam("volume"))
        return last.scalar_subquery()

    @cached_property
    def last_change(self) -> str:
        log = self.changes.c
        return self._text(
            sa.select(log.number, log.batch)
            .where(log.volume == sa.bindparam("volume"))
            .order_by(log.number.desc())
            .suffix_with("LIMIT 1")
        )

    @cached_property
    def changes_between(self) -> str:
        log = self.changes.c
        wanted = log.number.between(sa.bindparam("first"), sa.bindparam("last"))
        return self._text(
            sa.select(log.number, log.batch, log.key, *self._info)
            .outerjoin_from(self.changes, self.files, self.files.c.key == log.key)
            .where(log.volume == sa.bindparam("volume"), wanted)
            .order_by(log.number)
        )

    @cached_property
    def survey(self) -> str:
        """All that a batch needs to know of its keys, in one round trip."""
        files, listed = self.files, self._listed_keys()
        is_folder = self._first_key_below(listed.c.value).is_not(None)
        return self._text(
            sa.select(
                self._last_change_number(),
                listed.c.value,
                is_folder,
                files.c.chunk_set,
                *self._info,
            ).outerjoin_from(listed, files, files.c.key == listed.c.value)
        )

    @cached_property
    def put_file(self) -> str:
        insert = self._insert(self.files)
        values = {name: value for name, value in insert.excluded.items() if name != "key"}
        return self._text(insert.on_conflict_do_update(index_elements=["key"], set_=values))

    @cached_property
    def rename_file(self) -> str:
        values: dict[str, Any] = {
            name: sa.bindparam(name) for name in ("key", "modified", "version")
        }
        source = self.files.c.key == sa.bindparam("source")
        return self._text(self.files.update().where(source).values(values))

    @cached_property
    def delete_file(self) -> str:
        return self._text(self.files.delete().where(self.files.c.key == sa.bindparam("key")))

    @cached_property
    def put_chunk(self) -> str:
        return self._text(self.chunks.insert())

    @cached_property
    def delete_chunks(self) -> str:
        chosen = self.chunks.c.chunk_set == sa.bindparam("chunk_set")
        return self._text(self.chunks.delete().where(chosen))

    @cached_property
    def log_change(self) -> str:
        return self._text(self.changes.insert())

    @cached_property
    def forget_changes(self) -> str:
        log = self.changes.c
        old = (log.volume == sa.bindparam("volume")) & (log.number <= sa.bindparam("number"))
        return self._text(self.changes.delete().where(old))

    @cached_property
    def delete_volume(self) -> list[str]:
        columns = (self.files.c.key, self.chunks.c.chunk_set, self.changes.c.volume)
        return [self._text(column.table.delete().where(_in_range(column))) for column in columns]
