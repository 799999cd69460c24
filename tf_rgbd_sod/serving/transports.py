"""One row to `serving_default` and back, over gRPC or REST."""

import base64
import http.client
import json
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from typing import Any

import numpy as np

from tf_rgbd_sod.errors import UserError

Reply = tuple[bytes, str]  # the PNG, and the row's error


class ServerError(UserError):
    """The request failed as a whole."""


class Unavailable(ServerError):
    """The server is starting, full or out of reach; another try may work."""

    affects_all = True


def is_rest(server: str) -> bool:
    return server.startswith(("http://", "https://"))


def predict_request(model: str, signature: str, inputs: Mapping[str, np.ndarray]) -> Any:
    import tensorflow as tf
    from tensorflow_serving.apis import predict_pb2

    request = predict_pb2.PredictRequest(model_spec={"name": model, "signature_name": signature})
    for name, value in inputs.items():
        request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    return request


class Grpc:
    def __init__(self, server: str, model: str) -> None:
        import grpc
        from tensorflow_serving.apis import prediction_service_pb2_grpc

        unlimited = [(f"grpc.max_{way}_message_length", -1) for way in ("send", "receive")]
        quick = [
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
        ]
        self._channel = grpc.insecure_channel(server, unlimited + quick)
        self._stub = prediction_service_pb2_grpc.PredictionServiceStub(self._channel)
        self._model = model

    def send(self, inputs: dict[str, bytes], timeout: float) -> Reply:
        import grpc

        rows = {name: np.array([data], object) for name, data in inputs.items()}
        try:
            reply = self._stub.Predict(
                predict_request(self._model, "serving_default", rows), timeout
            )
        except grpc.RpcError as error:
            kind = Unavailable if error.code() == grpc.StatusCode.UNAVAILABLE else ServerError
            raise kind(f"{error.code().name}: {error.details()}") from error
        png, message = (reply.outputs[name].string_val[0] for name in ("saliency_bytes", "error"))
        return png, message.decode()

    def close(self) -> None:
        self._channel.close()


class Rest:
    def __init__(self, server: str, model: str) -> None:
        self._url = f"{server.rstrip('/')}/v1/models/{urllib.parse.quote(model, safe='')}:predict"

    def send(self, inputs: dict[str, bytes], timeout: float) -> Reply:
        row = {name: {"b64": base64.b64encode(data).decode()} for name, data in inputs.items()}
        body = json.dumps({"instances": [row]}).encode()
        request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
        try:
            with urllib.request.urlopen(request, timeout=timeout) as response:
                answer = json.load(response)["predictions"][0]
            return base64.b64decode(answer["saliency_bytes"]["b64"]), answer["error"]
        except urllib.error.HTTPError as error:
            kind = Unavailable if error.code in (429, 502, 503) else ServerError
            raise kind(f"HTTP {error.code}: {error.read(500).decode(errors='replace')}") from error
        except TimeoutError as error:
            raise ServerError("DEADLINE_EXCEEDED: no answer in time") from error
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(str(getattr(error, "reason", error))) from error
        except (ValueError, LookupError, TypeError) as error:
            raise ServerError("the answer is not that of a tf_rgbd_sod model") from error

    def close(self) -> None:
        """Each request has its own connection."""
