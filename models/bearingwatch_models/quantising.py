"""Puts the CA-CNN's four convolutions into 8-bit integers, which halves their cost."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from bearingwatch.detectors.networks.model import runtime
from bearingwatch_models.clips import Examples

BATCH = 256


class _Batches:
    """Calibration frames, in the form that onnxruntime's quantiser reads."""

    def __init__(self, examples: Examples) -> None:
        self._rest = ({"frames": examples.frames[at : at + BATCH]} for at in range(0, len(examples), BATCH))

    def get_next(self) -> object:
        return next(self._rest, None)


def quantised(graph: onnx.ModelProto, calibration: Examples) -> onnx.ModelProto:
    """The scales are fixed, so a frame's result never depends on the rest of its batch."""
    runtime()
    from onnxruntime.quantization import QuantType, quantize_static

    # A quiet bearing spans few steps of the input, so this suits only a network trained with added noise.
    convolutions = [node for node in graph.graph.node if node.op_type == "Conv"]
    results = {node.output[0] for node in convolutions}
    rectifiers = [node for node in graph.graph.node if node.op_type == "Relu" and node.input[0] in results]
    rectified = {node.output[0] for node in rectifiers}
    pools = [
        node
        for node in graph.graph.node
        if node.op_type in ("GlobalAveragePool", "MaxPool") and node.input[0] in rectified
    ]
    logging.disable(logging.WARNING)  # it advises a preparation that the exporter has already done
    try:
        with TemporaryDirectory() as folder:
            quantize_static(
                graph,
                Path(folder, "int8.onnx"),
                _Batches(calibration),
                nodes_to_quantize=[node.name for node in convolutions + rectifiers + pools],
                activation_type=QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # with 7-bit weights no sum saturates on processors without VNNI
            )
            return onnx.load(Path(folder, "int8.onnx"))
    finally:
        logging.disable(logging.NOTSET)
