# The name of traefik.io before Traefik 3. Follows github.com/traefik/traefik-helm-chart: traefik/crds.
kinds:
  "*": {stateless: true, noStatus: true}
