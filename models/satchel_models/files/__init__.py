"""Model files on disk: the catalogue, downloads from the hub and conversion to GGUF."""

from satchel_models.files.catalogue import DEFAULT
from satchel_models.files.folder import ModelEntry, ModelFiles

__all__ = ["DEFAULT", "ModelEntry", "ModelFiles"]
