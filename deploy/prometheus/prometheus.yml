# Scrapes each daemon itself: a load balancer would show only one of them.
global:
  scrape_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: gpuserve
    authorization:
      # Holds the secret of a token whose line says: * readonly
      credentials_file: gpuserve.token
    static_configs:
      - targets: ["127.0.0.1:7460", "127.0.0.1:7461", "127.0.0.1:7462"]
