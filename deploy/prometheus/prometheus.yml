global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: armwise
    authorization:
      credentials_file: /run/secrets/metrics_key
    static_configs:
      - targets: ["armwise:8000"]
