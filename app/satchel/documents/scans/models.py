"""The two models that rapidocr carries: one finds strips of text, and the other reads them."""

import logging
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import rapidocr
from numpy.typing import NDArray
from omegaconf import DictConfig
from rapidocr.ch_ppocr_det.main import TextDetector
from rapidocr.ch_ppocr_rec.main import TextRecognizer
from rapidocr.ch_ppocr_rec.typings import TextRecInput

STRIP_HEIGHT = 48  # pixels

Corners = NDArray[np.float64]  # clockwise, as (x, y)


def find_strips(grey: NDArray[np.uint8]) -> list[Corners]:
    boxes = _detector()(np.dstack([grey] * 3)).boxes
    return [] if boxes is None else list(boxes.astype(float))


def read_strip(grey: NDArray[np.uint8]) -> tuple[str, float]:
    """The text, and the model's confidence in it."""
    result = _recogniser()(TextRecInput(np.dstack([grey] * 3)))
    return "".join(result.txts or ()), float(result.scores[0])


@cache
def _detector() -> TextDetector:
    # It would otherwise enlarge a narrow picture many times over.
    return TextDetector(_settings("det", limit_type="min", limit_side_len=32, max_candidates=3000))


@cache
def _recogniser() -> TextRecognizer:
    shape = [3, STRIP_HEIGHT, 320]
    return TextRecognizer(
        _settings("rec", lang_type="ch", font_path=None, rec_batch_num=1, rec_img_shape=shape)
    )


def _settings(task: str, **settings: object) -> Any:
    """Given a session, rapidocr never downloads a model, as it would one that it found changed."""
    logging.getLogger("RapidOCR").setLevel(logging.CRITICAL)  # it has its own way to the terminal
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use over the network
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False  # which would keep the memory of the largest page
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = Path(rapidocr.__file__).with_name("models") / f"PP-OCRv6_{task}_small.onnx"
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    settings |= {"engine_type": rapidocr.EngineType.ONNXRUNTIME, "session": session}
    return DictConfig(settings, flags={"allow_objects": True})
