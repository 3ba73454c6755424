"""The requests that a hub takes beyond those of any server, and their answers."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field

JOIN_PATH = "/hub/v1/join"
INVITE_PATH = "/hub/v1/invitations"
MAX_BODY_BYTES = 4096


class JoinRequest(BaseModel, frozen=True, defer_build=True):
    code: str = Field(repr=False)
    # The device's own secret. With the same one, it may ask again for an answer that was lost.
    claim: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", repr=False)]
    device: str = ""


class Admission(BaseModel, frozen=True, defer_build=True):
    account: str
    server_id: str
    token: str = Field(repr=False)


class InviteRequest(BaseModel, frozen=True, defer_build=True):
    name: str
    teacher: bool = False


class Invited(BaseModel, frozen=True, defer_build=True):
    name: str
    code: str = Field(repr=False)
    expires_at: AwareDatetime
