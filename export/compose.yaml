# MODELS=/path/to/export docker compose -f export/compose.yaml up --build cpu   (or gpu)
x-server: &server
  # Loopback only: TF-Serving has no authentication.
  ports:
    - "127.0.0.1:8500:8500"
    - "127.0.0.1:8501:8501"
  volumes:
    - "${MODELS:?set MODELS to the absolute path of the export folder}:/models/rgbd_sod:ro"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 12g
  restart: unless-stopped

services:
  cpu:
    <<: *server
    profiles: [cpu]
    build: .
  gpu:
    <<: *server
    profiles: [gpu]
    build:
      context: .
      args:
        VARIANT: -gpu
    # It matters only to exports made with --xla, which fail without it.
    command: ["--xla_gpu_compilation_enabled=true"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
