# Scrapes `bin/lance-tier run job.yaml --metrics 9249`.
global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: lance-tier
    static_configs:
      - targets: ['127.0.0.1:9249']
