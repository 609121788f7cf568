# Follows github.com/knative/eventing: config/core/resources.
kinds:
  PingSource: &source {stateless: true, health: &ready [conditions: [Ready]]}
  SinkBinding: *source
  ContainerSource: *source
  # The rest may keep a place in a stream, or report on the very cluster that they are in.
  "*": {health: *ready}
