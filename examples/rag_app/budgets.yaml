interactions:
  - name: order-help
    owner: support
    match: {service: rag-app, span: "POST /chat"}
    total: 3s
    stages:
      - {name: retrieval, span: "retrieval *", budget: 200ms, owner: search, timeout: 1s}
      - {name: tools, span: "execute_tool *", budget: 300ms, owner: orders, timeout: 1s, alongside: retrieval}
      - {name: model, span: "chat *", budget: 2500ms, owner: inference}
