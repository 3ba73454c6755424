"""What all records share."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


Time = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class Shape(BaseModel):
    """Unknown keys are ignored, so that a version of the format can gain some."""

    model_config = ConfigDict(frozen=True, defer_build=True)
