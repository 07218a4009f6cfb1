rule_files:
  - alerts.yml

scrape_configs:
  - job_name: payhook
    scrape_interval: 15s
    authorization:
      # A file in this directory that contains an operator key with the scope `metrics`.
      credentials_file: operator-key
    static_configs:
      # Each `payhook serve`, `payhook api` and `payhook worker`.
      - targets: ["127.0.0.1:8080"]
