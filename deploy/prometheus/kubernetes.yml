# For a Prometheus in the cluster. Each replica reports its own models, so each pod is scraped.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: prequent
    scheme: https
    tls_config:
      ca_file: /run/secrets/prequent/ca.crt
      server_name: prequent.prequent.svc
    authorization:
      credentials_file: /run/secrets/prequent/metrics_token
    dns_sd_configs:
      - names: [prequent-pods.prequent.svc]
        type: A
        port: 8051
