# Follows github.com/knative/eventing: config/core/resources. A channel may hold events, and a Subscription its place among them.
kinds:
  "*": {health: [conditions: [Ready]]}
