# For a GPU, build with --build-arg VARIANT=-gpu.
ARG VARIANT=""
FROM tensorflow/serving:2.20.0${VARIANT}

COPY config /etc/rgbd_sod
USER 10001:10001
EXPOSE 8500 8501

# Mount the export folder at /models/rgbd_sod. Container arguments are added to these.
ENTRYPOINT ["tensorflow_model_server", \
  "--port=8500", \
  "--rest_api_port=8501", \
  "--model_config_file=/etc/rgbd_sod/models.pbtxt", \
  "--monitoring_config_file=/etc/rgbd_sod/monitoring.pbtxt", \
  "--enable_batching=true", \
  "--batching_parameters_file=/etc/rgbd_sod/batching.pbtxt", \
  "--enable_per_model_batching_parameters=true", \
  "--enable_grpc_healthcheck_service=true", \
  "--enable_profiler=false"]
