interactions:
  - name: support-chat
    owner: support
    ttft: 1000ms
    total: 2000ms
    stages:
      - {name: edge, span: [auth, rate_limit, shape], budget: 20ms, owner: platform}
      - {name: retrieval, span: retrieval, budget: 250ms, owner: search, timeout: 3s}
      - {name: first-token, span: "chat *", phase: first_token, budget: 700ms, owner: inference}
      - {name: generation, span: "chat *", phase: generation, budget: 900ms, owner: inference}
  - name: faq
    owner: self-service
    ttft: 1000ms
    total: 2000ms
    stages:
      - {name: cache, span: cache, budget: 150ms, owner: platform}
      - {name: first-token, span: "chat *", phase: first_token, budget: 800ms, owner: inference}
      - {name: generation, span: "chat *", phase: generation, budget: 900ms, owner: inference}
  - name: assistant
    owner: assistant
    ttft: 1800ms
    total: 3500ms
    stages:
      - {name: route, span: route, budget: 150ms, owner: platform}
      - {name: first-token, span: "chat *", phase: first_token, budget: 1500ms, owner: inference}
      - {name: generation, span: "chat *", phase: generation, budget: 1600ms, owner: inference}
