"""What the tables of every package build on, and the store's own tables."""

from sqlalchemy import Dialect, Index, Text, TypeDecorator
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel


def storable(text: str | None) -> str | bytes | None:
    """sqlite3 takes text with half an emoji only as bytes."""
    if text is None or text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text


def as_text(stored: str | bytes) -> str:
    """The reverse of `storable`."""
    return stored.decode(errors="surrogatepass") if isinstance(stored, bytes) else stored


class AnyText(TypeDecorator[str]):
    """Text that may hold half an emoji."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | bytes | None:
        return storable(value)

    def process_result_value(self, value: str | bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else as_text(value)


class Base(SQLModel, registry=registry()):
    """A registry of our own, so that a host's tables may have the same names."""


class ErasureRow(Base, table=True):
    """That copies outside the database must go. It holds no text, and stays once it is done."""

    __tablename__ = "erasure"
    __table_args__ = (
        Index("ix_erasure_key", "kind", "key", unique=True),
        {"sqlite_autoincrement": True},  # each process remembers the last number it saw
    )

    number: int = Field(primary_key=True)
    kind: str
    key: str
    done: bool


class DraftKeyRow(Base, table=True):
    """One row, which is never synced or exported."""

    __tablename__ = "draft_key"

    hex: str = Field(primary_key=True)
