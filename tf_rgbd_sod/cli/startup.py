"""Loads TensorFlow for a command, without its start-up chatter."""

import contextlib
import logging
import os
import sys
import warnings
from collections.abc import Iterator


def quiet_codecs() -> None:
    """A bad file gets one message of ours, not the libraries' as well."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    warnings.filterwarnings("ignore", module="PIL")


def load_tensorflow() -> None:
    quiet_codecs()
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # TensorFlow leaves it off on AVX2 machines
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    with _no_native_stderr():  # the first messages come before the log level is read
        import tensorflow as tf

        tf.config.list_physical_devices()
    tf.get_logger().setLevel(logging.ERROR)
    logging.getLogger("absl").setLevel(logging.ERROR)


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
