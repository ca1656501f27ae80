"""One ONNX classifier: checked when it is opened, then run in batches."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bearingwatch.core.errors import UserError
from bearingwatch.core.stream import Signal
from bearingwatch.detectors.networks.metadata import ModelMetadata

SHAFT_INPUT, ORDERS_INPUT, APPLICABLE_OUTPUT = "shaft_revolutions", "fault_orders", "applicable"
BATCH_SAMPLES = 98_304  # eight seconds of short frames; larger batches are no faster, and take more memory
MAX_FRAME_S = 10.0  # a result is published every second, and must not describe the distant past
FATAL_ONLY = 4  # onnxruntime's errors reach us as exceptions; it need not print them too


def runtime() -> Any:
    """onnxruntime, with its telemetry off."""
    # The library sends its first event on import, so the switch in its API would come too late.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise UserError(
            f"onnxruntime cannot be loaded: {error}. On Windows it needs the latest Microsoft Visual C++ "
            "Redistributable (x64); or set [models] shipped = false"
        ) from error

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _open_session(onnxruntime: Any, path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    options.log_severity_level = FATAL_ONLY
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


@dataclass(frozen=True)
class Prediction:
    """What a model gives for a batch of frames."""

    probabilities: Signal  # (frames, classes)
    applicable: NDArray[np.bool_]  # (frames,)


class Model:
    """One ONNX file. `own` marks a model that the bench's configuration names as trained for it.

    It keeps no state between calls, so any number of stages and threads may share it.
    """

    def __init__(self, name: str, path: Path, own: bool = False) -> None:
        self.name, self.path, self.own = name, path, own
        if not path.is_file():
            raise UserError(f"model {name}: there is no file {path}")
        onnxruntime = runtime()
        try:
            self._session = _open_session(onnxruntime, path)
        except Exception as error:  # onnxruntime's exceptions have no base class of their own
            raise UserError(f"model {name}: {path} is not an ONNX model that can be run: {error}") from error
        try:
            self.metadata = ModelMetadata.from_properties(self._session.get_modelmeta().custom_metadata_map)
            self._read_signature()
            self._try_out()
        except Exception as error:
            raise UserError(f"model {name}: {path} does not fit: {error}") from error
        self.conditions = self.metadata.meanings()

    def predict(
        self, frames: Signal, revolutions: Signal | None = None, orders: Signal | None = None
    ) -> Prediction:
        """Frames are (n, frame_length). A model that asks for them also gets angles (n, knots) and orders."""
        probabilities, *flags = self.run(self._outputs, frames, revolutions, orders)
        applicable = flags[0].reshape(len(frames)) > 0.5 if flags else np.ones(len(frames), bool)
        return Prediction(probabilities, applicable)

    def run(
        self, outputs: list[str], frames: Signal, revolutions: Signal | None, orders: Signal | None
    ) -> list[Signal]:
        inputs = {self._input: frames.reshape(-1, *self._frame_shape)}
        if self.angle_knots and revolutions is not None:
            inputs[SHAFT_INPUT] = revolutions
        if self.takes_orders and orders is not None:
            inputs[ORDERS_INPUT] = orders
        batches = [
            self._session.run(outputs, {name: each[at : at + self._batch] for name, each in inputs.items()})
            for at in range(0, len(frames), self._batch)
        ]
        return [np.concatenate(pieces) for pieces in zip(*batches, strict=True)]

    def _read_signature(self) -> None:
        length = self.metadata.frame_length
        if length > MAX_FRAME_S * self.metadata.sample_rate_hz:
            raise ValueError(f"its frames are longer than {MAX_FRAME_S:g} s")
        inputs = {each.name: each for each in self._session.get_inputs()}
        for name, each in inputs.items():
            if each.type != "tensor(float)":
                raise ValueError(f"input {name!r} is {each.type}, and must be float32")
        shaft, self.takes_orders = inputs.pop(SHAFT_INPUT, None), inputs.pop(ORDERS_INPUT, None) is not None
        if len(inputs) != 1:
            raise ValueError(
                f"it has the inputs {list(inputs)}, and must have one for the signal, "
                f"beside which it may have {SHAFT_INPUT!r} and {ORDERS_INPUT!r}"
            )
        self.angle_knots = shaft.shape[-1] if shaft else 0
        if not isinstance(self.angle_knots, int):
            raise ValueError(f"input {SHAFT_INPUT!r} must have a fixed number of columns")

        ((self._input, signal),) = inputs.items()
        batch, *rest = signal.shape or [None]
        self._frame_shape = [size if isinstance(size, int) else length for size in rest]
        if math.prod(self._frame_shape) != length or max(self._frame_shape) != length:
            raise ValueError(
                f"its input is shaped {signal.shape}, and frame_length asks for (n, 1, {length})"
            )
        if isinstance(batch, int) and batch != 1:
            raise ValueError(f"it takes exactly {batch} frames at a time; export it with a free batch size")
        self._batch = 1 if batch == 1 else max(1, BATCH_SAMPLES // length)
        names = self.output_names = [each.name for each in self._session.get_outputs()]
        self._outputs = [names[0], *(name for name in names[1:] if name == APPLICABLE_OUTPUT)]

    def _try_out(self) -> None:
        """Declared shapes may be missing or wrong; what it does with two frames of noise is not."""
        frames = np.random.default_rng(0).standard_normal((2, self.metadata.frame_length), np.float32)
        revolutions = np.tile(np.linspace(0, 30, self.angle_knots, dtype=np.float32), (2, 1))
        orders = np.tile(np.array([3.6, 5.4, 4.7], np.float32), (2, 1))
        found, classes = self.predict(frames, revolutions, orders).probabilities, len(self.metadata.labels)
        if found.shape != (2, classes):
            raise ValueError(f"for 2 frames and {classes} labels its first output is shaped {found.shape}")
        if not ((found >= 0).all() and np.allclose(found.sum(axis=1), 1, atol=0.02)):
            raise ValueError("its first output is not probabilities that add up to 1; end it with a softmax")
