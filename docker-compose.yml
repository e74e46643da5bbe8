# Copy deploy/env.example to .env and fill it in. No secret has a default.
name: tailspan

x-tailspan: &tailspan
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 80s
  volumes:
    - ./deploy:/etc/tailspan:ro
    - models:/home/tailspan/.cache
  environment: &environment
    TAILSPAN_CONFIG: /etc/tailspan/tailspan.yaml
    CLICKHOUSE_URL: http://tailspan:${CLICKHOUSE_PASSWORD:?set it in .env}@clickhouse:8123/tailspan
    REDIS_URL: redis://:${VALKEY_PASSWORD:?set it in .env}@valkey:6379
    COLLECTOR_URL: http://collector:4318
    API_URL: http://budgets:8401
    DASHBOARD_URL: ${DASHBOARD_URL:-http://localhost:8501}
    COLLECTOR_LISTEN: 0.0.0.0:4318
    COLLECTOR_GRPC_LISTEN: 0.0.0.0:4317
    API_LISTEN: 0.0.0.0:8401
    GATEWAY_LISTEN: 0.0.0.0:8400
    DASHBOARD_LISTEN: 0.0.0.0:8501
    ADMIN_TOKEN: ${ADMIN_TOKEN:?set it in .env}
    INGEST_TOKEN: ${INGEST_TOKEN:?set it in .env}
    GATEWAY_KEY: ${GATEWAY_KEY:?set it in .env}
    UPSTREAM_URL: ${UPSTREAM_URL:?set it in .env}
    UPSTREAM_KEY: ${UPSTREAM_KEY:-}
    UPSTREAM_MODEL: ${UPSTREAM_MODEL:?set it in .env}

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 5
  start_period: 60s

services:
  clickhouse:
    image: clickhouse/clickhouse-server:${CLICKHOUSE_VERSION:-26.11}
    restart: unless-stopped
    environment:
      CLICKHOUSE_DB: tailspan
      CLICKHOUSE_USER: tailspan
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set it in .env}
    ulimits:
      nofile: 262144
    volumes:
      - clickhouse:/var/lib/clickhouse
    healthcheck:
      <<: *health
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]

  valkey:
    image: valkey/valkey:8-alpine
    restart: unless-stopped
    user: valkey
    command: [valkey-server, --requirepass, "${VALKEY_PASSWORD:?set it in .env}", --maxmemory, 512mb, --maxmemory-policy, volatile-lru]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?set it in .env}
    volumes:
      - valkey:/data
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]

  collector:
    <<: *tailspan
    command: [tailspan, serve, --only, collector]
    ports: ["127.0.0.1:4318:4318", "127.0.0.1:4317:4317"]
    depends_on:
      clickhouse: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:4318/readyz')"]

  budgets:
    <<: *tailspan
    command: [tailspan, serve, --only, budgets]
    ports: ["127.0.0.1:8401:8401"]
    depends_on:
      collector: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8401/readyz')"]

  # It depends on nothing, since it serves with every other service down.
  gateway:
    <<: *tailspan
    command: [tailspan, serve, --only, gateway]
    ports: ["127.0.0.1:8400:8400"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8400/readyz')"]

  dashboard:
    <<: *tailspan
    command: [tailspan, serve, --only, dashboard]
    ports: ["127.0.0.1:8501:8501"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8501/healthz')"]

  # Simulated traffic and an incident: docker compose --profile demo up
  demo:
    <<: *tailspan
    profiles: [demo]
    restart: "no"
    command: [tailspan, demo, --attach, /etc/tailspan/tailspan.yaml]
    environment:
      <<: *environment
      TAILSPAN_TOKEN: ${ADMIN_TOKEN:?set it in .env}
    depends_on:
      budgets: {condition: service_healthy}

volumes:
  clickhouse:
  valkey:
  models:
