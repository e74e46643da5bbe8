# Every section is optional. "${NAME}" reads the environment, and paths start at this file's folder.

data_dir: .tailspan                      # embedded ClickHouse
# clickhouse_url: "${CLICKHOUSE_URL}"    # a ClickHouse server instead
# redis_url: "${REDIS_URL}"              # shares rate limits and the cache between gateways
retention: 30d
budgets: budgets.yaml

collector: {listen: "127.0.0.1:4318", grpc_listen: "127.0.0.1:4317"}
api: {listen: "127.0.0.1:8401"}
dashboard: {listen: "127.0.0.1:8501"}

# Needed before the collector, the API or the dashboard will listen beyond loopback.
# access:
#   tokens:
#     - {token: "${TAILSPAN_ADMIN_TOKEN}", role: admin}
#     - {token: "${TAILSPAN_INGEST_TOKEN}", role: ingest}

alerts:
  every: 30s
  window: 5m
  for: 1m
  min_requests: 100
  # receivers:
  #   - {type: slack, url: "${SLACK_WEBHOOK_URL}"}    # also webhook, pagerduty, alertmanager

gateway:
  listen: "127.0.0.1:8400"
  # With no keys, the gateway serves only this machine.
  # keys:
  #   - {key: "${ACME_KEY}", tenant: acme}
  upstreams:
    # Any OpenAI-compatible server. This is llama.cpp's usual address.
    main: {api: openai, base_url: "http://127.0.0.1:8080/v1"}
    # main: {api: openai, base_url: "https://api.openai.com/v1", api_key: "${OPENAI_API_KEY}"}
  models:
    chat:                                # the name that clients ask for
      targets: [{upstream: main, model: gpt-4o-mini}]
      # hedge: auto                      # a second call when the first token is late, where that pays
  # rate_limit: {requests: 100, per: 60s}
  # cache: {mode: strict, ttl: 300s}     # off, exact, strict or learned
