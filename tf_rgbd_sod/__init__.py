"""RGB-D salient object detection.

Importing the package is instant and changes nothing: TensorFlow loads on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tf_rgbd_sod.api import build_model, load
    from tf_rgbd_sod.errors import UserError
    from tf_rgbd_sod.serving.client import Client

__all__ = ["Client", "UserError", "build_model", "load"]

_HOMES = {"build_model": "api", "load": "api", "Client": "serving.client", "UserError": "errors"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
