# A budget for each interaction. `tailspan budgets check budgets.yaml` validates this file, and
# `tailspan budgets suggest` drafts one from real traffic.
interactions:
  # Without `match`, these are the gateway's requests with the header `X-Tailspan-Interaction: chat`.
  - name: chat
    owner: product
    percentile: 99
    ttft: 1500ms      # from the start of the request to the first token
    total: 10s        # to the last token
    stages:           # in the order they run; time that none selects is the stage `other`
      - {name: edge, span: [auth, rate_limit, shape], budget: 30ms, owner: platform}
      - {name: cache, span: cache, budget: 30ms, owner: platform}
      # The gateway enforces a `timeout`: past this one, the answer goes ahead without retrieval.
      - {name: retrieval, span: retrieval, budget: 300ms, owner: search, timeout: 600ms}
      - {name: first-token, span: "chat *", phase: first_token, budget: 1000ms, owner: inference}
      - {name: generation, span: "chat *", phase: generation, budget: 8500ms, owner: inference}

  # With `match`, a request is a span from any OpenTelemetry app.
  # - name: checkout
  #   owner: payments
  #   match: {service: shop-api, span: "POST /checkout"}
  #   total: 800ms
  #   stages:
  #     - {name: database, span: "SELECT *", budget: 200ms, owner: storage}
