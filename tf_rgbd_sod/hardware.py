"""The fast path for the machine at hand."""

from pathlib import Path

import tensorflow as tf

from tf_rgbd_sod.models.config import Precision


def has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


def uses_cpu_kernels(xla: bool) -> bool:
    """Whether TensorFlow's own CPU kernels run the network, which the CPU rewrites are made for."""
    return not (xla or has_gpu())


def fastest_precision(depthwise: bool) -> Precision:
    """`depthwise` convolutions are slower in bfloat16 on a CPU, even on one that has it."""
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        oldest = min(each.get("compute_capability", (0, 0)) for each in details)
        return "bfloat16" if oldest >= (8, 0) else "float16"
    return "bfloat16" if not depthwise and _cpu_flags() & {"avx512_bf16", "amx_bf16"} else "float32"


def _cpu_flags() -> set[str]:
    info = Path("/proc/cpuinfo")
    return set(info.read_text().split()) if info.exists() else set()
