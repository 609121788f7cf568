# Follows github.com/knative/serving: pkg/apis/serving. Ready is Unknown while work goes on, and stays True at zero replicas.
kinds:
  Service: &serving {stateless: true, health: [conditions: [Ready]]}
  Configuration: *serving
  Route: *serving
  DomainMapping: *serving
