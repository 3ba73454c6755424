"""The table of reports. All else is read from their ops."""

from sqlmodel import Field

from satchel.store.tables import Base


class TallyRow(Base, table=True):
    """On a teacher's device: what one report adds up to, renewed whenever it changes."""

    __tablename__ = "report_tally"

    course: str = Field(primary_key=True)
    learner: str = Field(primary_key=True)
    tally: str  # JSON
