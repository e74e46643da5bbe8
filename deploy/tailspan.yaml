# The configuration of every service in docker-compose.yml, which sets these variables.
clickhouse_url: ${CLICKHOUSE_URL}
redis_url: ${REDIS_URL}

access:
  tokens:
    - {token: "${ADMIN_TOKEN}", role: admin}
    - {token: "${INGEST_TOKEN}", role: ingest}

collector: {listen: "${COLLECTOR_LISTEN}", grpc_listen: "${COLLECTOR_GRPC_LISTEN}", url: "${COLLECTOR_URL}"}
api: {listen: "${API_LISTEN}", url: "${API_URL}"}
dashboard: {listen: "${DASHBOARD_LISTEN}", url: "${DASHBOARD_URL}"}

gateway:
  listen: ${GATEWAY_LISTEN}
  keys:
    - {key: "${GATEWAY_KEY}", tenant: default}
  upstreams:
    main: {api: openai, base_url: "${UPSTREAM_URL}", api_key: "${UPSTREAM_KEY:-}"}
  models:
    chat:
      targets: [{upstream: main, model: "${UPSTREAM_MODEL}"}]
  cache: {mode: exact}
