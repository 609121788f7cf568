# Follows github.com/knative/eventing: config/core/resources and pkg/apis/eventing.
# A Broker may hold events, and a Trigger its place among them, so those are not stateless.
kinds:
  Broker: {health: &ready [conditions: [Ready]]}
  Trigger: {health: *ready}
  EventType: {stateless: true}
  EventPolicy: {stateless: true}
