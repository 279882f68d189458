"""ONNX Runtime, set up for a robot: no telemetry, and no threads that spin while idle."""

import os
from pathlib import Path
from typing import Any

from gridpatrol.errors import UsageError


def default_threads() -> int:
    return min(len(os.sched_getaffinity(0)), 4)


def load_runtime() -> Any:
    # Read once, when the library loads. Without it ONNX Runtime reports to its maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def open_session(path: Path, threads: int | None = None, device: str = "cpu") -> Any:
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
        session = onnxruntime.InferenceSession(path.read_bytes(), options, providers=[provider])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        raise UsageError(f"{path} is not a readable ONNX model: make one with 'gridpatrol export'") from error
    if provider not in session.get_providers():
        # ONNX Runtime would go on with the processor, many times slower than was planned for.
        raise UsageError("CUDA cannot be started: check the driver, and install onnxruntime-gpu[cuda,cudnn]")
    return session
