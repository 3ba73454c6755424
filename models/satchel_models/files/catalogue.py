"""What a model's name means: which repository, which of its files, and which file on disk."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from satchel_models.errors import ModelFileError

DEFAULT = "default"
MAX_NAME = 200  # leaves room for suffixes within a file name's 255 bytes
QUANTISATIONS = ("q4_k_m", "q4_k_s", "q4_0", "q5_k_m", "q6_k", "q8_0")  # best for a laptop first

# The hub forbids "--" in names, so it can stand for "/" in a file name.
_NAME = re.compile(r"(?!.*--)(\w[\w.-]*(?<!-)/\w[\w.-]*)(?::(\w[\w./-]*))?", re.ASCII)
_NOT_A_WHOLE_MODEL = re.compile(r"mmproj|-\d{5}-of-\d{5}\.gguf$", re.IGNORECASE)
# Draft models and calibration data lie beside a model, and often carry its quantisation's name.
# "MTP" in the middle of a name is a whole model that has its draft layers built in.
_COMPANION = re.compile(
    r"(^|/)(mtp|draft|eagle3|dflash|dspark)[-_./]|(imatrix|eagle3|dflash|dspark|(?-i:mtp-))[^/]*$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Known:
    name: str
    repository: str
    size: int  # of the finished file, roughly
    description: str
    good_default: bool = True
    original: str | None = None  # the safetensors from which a GGUF repository was made


# Best first. All are Apache-2.0, answer without thinking first, and use plain attention, whose
# KV cache can be cut back to any prefix.
CATALOGUE = (
    Known(
        "qwen2.5-1.5b",
        "Qwen/Qwen2.5-1.5B-Instruct-GGUF",
        1_120_000_000,
        "Qwen2.5 1.5B Instruct, Q4_K_M; multilingual",
        original="Qwen/Qwen2.5-1.5B-Instruct",
    ),
    Known(
        "smollm2-1.7b",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
        1_060_000_000,
        "SmolLM2 1.7B Instruct, Q4_K_M; English",
        original="HuggingFaceTB/SmolLM2-1.7B-Instruct",
    ),
    Known(
        "smollm2-360m",
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        386_000_000,
        "SmolLM2 360M Instruct, Q8_0; English, for slow machines",
    ),
    Known(
        "smollm2-135m",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        145_000_000,
        "SmolLM2 135M Instruct, Q8_0; for tests",
        good_default=False,
    ),
)


@dataclass(frozen=True, slots=True)
class HubSource:
    repository: str
    selector: str | None = None  # a file, or a quantisation such as Q8_0
    replaces: "HubSource | None" = None  # a Q4_K_M file, whose size and name the result takes

    @classmethod
    def parse(cls, name: str) -> Self | None:
        for known in CATALOGUE:
            if name.lower() in (known.name, known.repository.lower()):
                return cls(known.repository)
        match = _NAME.fullmatch(name) if len(name) <= MAX_NAME else None
        return cls(match[1], match[2]) if match else None

    @classmethod
    def of_file(cls, file_name: str) -> Self | None:
        return cls.parse(file_name.removesuffix(".gguf").replace("--", "/").replace("@", ":"))

    def __str__(self) -> str:
        return f"{self.repository}:{self.selector}" if self.selector else self.repository

    @property
    def file_name(self) -> str:
        return str(self.replaces or self).replace("/", "--").replace(":", "@") + ".gguf"

    def substitutes(self) -> list["HubSource"]:
        """Where the same model can be had if the hub refuses this source."""
        return [
            HubSource(known.original, replaces=self)
            for known in CATALOGUE
            if known.original and self == HubSource(known.repository)
        ]

    def choose_gguf(self, paths: Collection[str]) -> str | None:
        """The repository's file to download, or None where it has to be converted."""
        ggufs = sorted(
            path
            for path in paths
            if path.lower().endswith(".gguf")
            and (path == self.selector or not _COMPANION.search(path))
        )
        if not ggufs and not self.selector:
            return None
        whole = [path for path in ggufs if not _NOT_A_WHOLE_MODEL.search(path)]
        for wanted in [self.selector] if self.selector else QUANTISATIONS:
            ending = re.compile(rf"(^|[-./_]){re.escape(wanted)}(\.gguf)?$", re.IGNORECASE)
            if matches := [path for path in whole if ending.search(path)]:
                return min(matches, key=len)
        if len(whole) == 1 and not self.selector:
            return whole[0]
        if not whole:
            raise ModelFileError(
                f"{self.repository} has no single-file GGUF. Choose another repository, or "
                "download the model yourself and give its path."
            )
        raise ModelFileError(
            f"No GGUF file matches {self}. Write {self.repository}:FILE with one of: "
            + ", ".join(whole[:30])
        )
