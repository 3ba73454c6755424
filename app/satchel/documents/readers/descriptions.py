"""The words that stand for a picture."""

import re

from satchel.documents.blocks import Block, unwrap
from satchel.documents.readers.omissions import PICTURE, Omissions

# What Office writes by itself is a guess, or the name of a file.
NOT_A_DESCRIPTION = re.compile(
    r"(?i)automatically generated|AI-generated content|\.(?:png|gif|jpe?g|[ew]mf|bmp|svg)$"
    r"|^(?:https?://\S+|(?:picture|image)? ?\d*)$"
)


def picture_blocks(description: str, omissions: Omissions) -> list[Block]:
    if NOT_A_DESCRIPTION.search(description := unwrap(description)):
        omissions.add(PICTURE)
        return []
    return [Block(description)]
