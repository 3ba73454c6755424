"""The quiz's tables. Text stays in the ops, so erasing leaves no copy of it in these rows."""

from sqlmodel import Field

from satchel.store.tables import Base


class QuestionRow(Base, table=True):
    """One copy of a question. Devices that add the same one each make a copy, with one id."""

    __tablename__ = "question"

    position: int = Field(primary_key=True)  # of its op
    scope: str = Field(index=True)
    rank: str
    id: str = Field(index=True)
    topic: str = Field(index=True)


class AnswerRow(Base, table=True):
    __tablename__ = "answer"

    position: int = Field(primary_key=True)
    scope: str = Field(index=True)
    id: str = Field(index=True)
    counter: int
    topic: str = Field(index=True)
    question_id: str | None
    message_id: str | None = Field(index=True)
    likeness: str = Field(index=True)
    waits: bool = Field(index=True)  # it was stored as pending, and stays so until it has a mark
    own: bool  # given on this device
    local_only: bool


class LateMarkRow(Base, table=True):
    """A verdict that came after its answer."""

    __tablename__ = "mark"

    position: int = Field(primary_key=True)
    scope: str = Field(index=True)
    rank: str
    answer_id: str = Field(index=True)


class SpendingRow(Base, table=True):
    """The tokens that this device has spent unasked on writing questions. Never synced."""

    __tablename__ = "stock_spending"

    day: str = Field(primary_key=True)
    tokens: int
