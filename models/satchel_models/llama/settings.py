"""How a model is to be run."""

from dataclasses import dataclass

from satchel_models.errors import ModelFileError

_RANGES = {"context_window": (16, 2**24), "threads": (1, 512), "gpu_layers": (-1, 2**16)}


@dataclass(frozen=True, slots=True)
class RunSettings:
    """None lets the machine decide."""

    context_window: int
    threads: int | None = None
    gpu_layers: int | None = None
    flash_attention: bool | None = None
    thinking: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise ModelFileError(f"{name} is {value}. Set it between {low} and {high}.")
