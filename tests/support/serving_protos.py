"""The two server messages that `tensorflow-serving-api` does not ship, with the fields we use."""

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto
_WRAPPED = {"type_name": "Int64Value"}
_MESSAGES = {
    "Int64Value": {"value": {"type": _Field.TYPE_INT64}},
    "BatchingParameters": {
        "max_batch_size": _WRAPPED,
        "batch_timeout_micros": _WRAPPED,
        "max_enqueued_batches": _WRAPPED,
        "num_batch_threads": _WRAPPED,
        "allowed_batch_sizes": {"type": _Field.TYPE_INT64, "label": _Field.LABEL_REPEATED},
    },
    "PrometheusConfig": {
        "enable": {"type": _Field.TYPE_BOOL},
        "path": {"type": _Field.TYPE_STRING},
    },
    "MonitoringConfig": {"prometheus_config": {"type_name": "PrometheusConfig"}},
}

_file = descriptor_pb2.FileDescriptorProto(name="serving.proto", syntax="proto3")
for _name, _fields in _MESSAGES.items():
    _numbered = [{"name": n, "number": i, **kind} for i, (n, kind) in enumerate(_fields.items(), 1)]
    _file.message_type.add(name=_name, field=_numbered)
_classes = message_factory.GetMessages([_file], descriptor_pool.DescriptorPool())

BatchingParameters, MonitoringConfig = _classes["BatchingParameters"], _classes["MonitoringConfig"]
