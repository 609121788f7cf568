# Follows github.com/traefik/traefik-helm-chart: traefik/crds. No kind has a status.
kinds:
  "*": {stateless: true, noStatus: true}
