interactions:
- name: chat
  owner: support
  match:
    service: app
    span: POST /chat*
  total: 2000ms
  ttft: 1000ms
  stages:
  - name: retrieval
    span: retrieval
    budget: 300ms
    owner: search
  - name: first
    span: chat *
    phase: first_token
    budget: 600ms
    owner: ml
  - name: rest
    span: chat *
    phase: generation
    budget: 900ms
    owner: ml
