# A scrape job for Prometheus on the same host as the Compose service.
scrape_configs:
  - job_name: rgbd_sod
    metrics_path: /monitoring/prometheus/metrics
    static_configs:
      - targets: ["127.0.0.1:8501"]
