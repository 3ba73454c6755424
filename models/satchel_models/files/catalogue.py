"""The models that Satchel knows by a short name."""

from dataclasses import dataclass

DEFAULT = "default"


@dataclass(frozen=True, slots=True)
class Known:
    name: str
    repository: str
    size: int  # of the finished file, roughly
    description: str
    good_default: bool = True


# Best first. All are Apache-2.0, answer without thinking first, and use plain attention, whose
# KV cache can be cut back to any prefix.
CATALOGUE = (
    Known(
        "qwen2.5-1.5b",
        "Qwen/Qwen2.5-1.5B-Instruct-GGUF",
        1_120_000_000,
        "Qwen2.5 1.5B Instruct, Q4_K_M; multilingual",
    ),
    Known(
        "smollm2-1.7b",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF",
        1_060_000_000,
        "SmolLM2 1.7B Instruct, Q4_K_M; English",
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
