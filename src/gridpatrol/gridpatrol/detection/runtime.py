"""The inference back ends, set up for a robot: no telemetry, and no threads that spin while idle."""

import functools
import os
import sys
import threading
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from gridpatrol.errors import UsageError
from gridpatrol.imaging.frame import Array

UNREADABLE = "{} is not a readable ONNX model: make one with 'gridpatrol export'"


class Network(Protocol):
    metadata: dict[str, str]

    def __call__(self, picture: Array) -> tuple[Array, Array]:
        """Boxes and class scores for one prepared picture."""


def default_threads() -> int:
    return min(len(os.sched_getaffinity(0)), 4)


def load_runtime() -> Any:
    # ONNX Runtime sends telemetry unless this variable is set. It reads it only once, on import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


@functools.cache
def has_bfloat16() -> bool:
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text()


class OnnxNetwork:
    """Runs the model as it was exported, with ONNX Runtime, on any CPU or on CUDA."""

    def __init__(self, path: Path, threads: int | None = None, device: str = "cpu") -> None:
        onnxruntime = load_runtime()
        provider = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}[device]
        if provider not in onnxruntime.get_available_providers():
            raise UsageError("the device 'cuda' needs onnxruntime-gpu[cuda,cudnn] in place of onnxruntime")
        if device == "cuda":
            onnxruntime.preload_dlls()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = threads or default_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=[provider])
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise UsageError(UNREADABLE.format(path)) from error
        if provider not in self._session.get_providers():
            # ONNX Runtime would otherwise fall back to the CPU, which is many times slower.
            raise UsageError("CUDA cannot be started: check the driver, and install onnxruntime-gpu[cuda,cudnn]")
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, picture: Array) -> tuple[Array, Array]:
        boxes, scores = self._session.run(None, {"image": picture[None]})
        return boxes[0], scores[0]


class Bfloat16Network:
    """Runs the model in bfloat16, with OpenVINO.

    `callers` threads can call it at once, and each call gets `threads` inference threads of its own.
    """

    def __init__(self, path: Path, threads: int | None = None, callers: int = 1) -> None:
        # Importing OpenVINO's model converter sends telemetry. The converter is not needed, so its import is blocked.
        sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
        import openvino

        core = openvino.Core()
        options = {
            "INFERENCE_PRECISION_HINT": "bf16",
            "INFERENCE_NUM_THREADS": callers * (threads or default_threads()),
            "NUM_STREAMS": str(callers),
            "ENABLE_CPU_PINNING": False,
            "ENABLE_HYPER_THREADING": True,
        }
        self._thread_local = threading.local()
        try:
            model = core.read_model(path.read_bytes())
            self._compiled = core.compile_model(model, "CPU", options)
            # Two threads that make OpenVINO's first call together can deadlock, so it is made here.
            self(np.zeros(list(model.input().shape)[1:], np.uint8))
        except (KeyError, OSError, RuntimeError) as error:
            raise UsageError(UNREADABLE.format(path)) from error
        stored = model.get_rt_info("framework").astype(dict) if model.has_rt_info("framework") else {}
        self.metadata: dict[str, str] = {key: value.astype(str) for key, value in stored.items()}

    def __call__(self, picture: Array) -> tuple[Array, Array]:
        if not hasattr(self._thread_local, "request"):
            self._thread_local.request = self._compiled.create_infer_request()
        outputs = self._thread_local.request.infer(picture[None])
        return outputs["boxes"][0], outputs["scores"][0]
