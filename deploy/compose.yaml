# One server, its PostgreSQL and Prometheus, for one machine. See docs/deploying.md.
name: prequent

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  prequent:
    <<: *confined
    image: prequent
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      PREQUENT_DB: postgresql://prequent@postgres/prequent
      PGPASSWORD: ${POSTGRES_PASSWORD:?put a random password in deploy/.env}
      PREQUENT_ADMIN_TOKEN: ${PREQUENT_ADMIN_TOKEN:?put a random token in deploy/.env}
      # No TLS, since nothing leaves this machine. Every call still needs a token.
      PREQUENT_ALLOW_INSECURE_REMOTE: "true"
      PREQUENT_HTTP_HOST: prequent
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8051:8051"]
    networks: [default, database]
    read_only: true
    tmpfs: [/tmp]
    init: true
    stop_grace_period: 60s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8051/readyz")
      interval: 10s
      timeout: 5s
      start_period: 60s
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    <<: *confined
    image: postgres:17-bookworm
    user: postgres
    environment:
      POSTGRES_USER: prequent
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a random password in deploy/.env}
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      # Over TCP, which is closed while the first start makes the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prequent]
      interval: 5s
      start_period: 60s

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus/compose.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets: [metrics_token]

networks:
  database:
    internal: true

volumes:
  postgres:
  prometheus:

secrets:
  metrics_token:
    environment: METRICS_TOKEN
