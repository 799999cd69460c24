"""Loads TensorFlow for a command, without its start-up chatter."""

import contextlib
import gc
import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator

# TensorFlow and Keras import these if they can, for features that we do not use. It takes seconds.
_OPTIONAL = ("matplotlib", "scipy", "sklearn", "pandas", "jax", "fsspec")


def quiet_codecs() -> None:
    """A bad file gets one message of ours, not the libraries' as well."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    warnings.filterwarnings("ignore", module="PIL")


def load_tensorflow(onednn: bool = True) -> None:
    """TensorFlow leaves oneDNN off on AVX2, where it is faster except on batches of one."""
    quiet_codecs()
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    if onednn:
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    gc.disable()  # the import makes millions of objects and little garbage
    # The first messages come before the log level is read.
    with _no_native_stderr(), _hidden(_OPTIONAL):
        import tensorflow as tf

        tf.config.list_physical_devices()
    gc.freeze()
    gc.enable()
    tf.get_logger().setLevel(logging.ERROR)
    logging.getLogger("absl").setLevel(logging.ERROR)


@contextlib.contextmanager
def _hidden(modules: Iterable[str]) -> Iterator[None]:
    absent = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


@contextlib.contextmanager
def _no_native_stderr() -> Iterator[None]:
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
