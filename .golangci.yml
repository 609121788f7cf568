version: "2"

run:
  build-tags: [kind, sabotage]
  # There is no timeout, since .ci/run gives the linter only the processor time that the tests leave.

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, localmodule]

linters:
  default: standard
  # `make vet` has that covered.
  disable: [govet]
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - godox
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        api:
          files: ["${base-path}/api/**", "!$test"]
          list-mode: lax
          allow: [nave.dev/nave/api]
          deny:
            - {pkg: nave.dev/nave, desc: the API imports nothing else of ours}
        hub:
          files: ["${base-path}/hub/**", "!$test"]
          deny:
            - {pkg: nave.dev/nave/spoke, desc: the three programs meet only in pkg and the API}
            - {pkg: nave.dev/nave/cli, desc: the three programs meet only in pkg and the API}
        spoke:
          files: ["${base-path}/spoke/**", "!$test"]
          deny:
            - {pkg: nave.dev/nave/hub, desc: the three programs meet only in pkg and the API}
            - {pkg: nave.dev/nave/cli, desc: the three programs meet only in pkg and the API}
        cli:
          files: ["${base-path}/cli/**", "!$test"]
          deny:
            - {pkg: nave.dev/nave/hub, desc: the three programs meet only in pkg and the API}
            - {pkg: nave.dev/nave/spoke, desc: the three programs meet only in pkg and the API}
        shared:
          files: ["${base-path}/pkg/**", "${base-path}/config/**", "!$test"]
          deny:
            - {pkg: nave.dev/nave/hub, desc: shared packages import none of the three programs}
            - {pkg: nave.dev/nave/spoke, desc: shared packages import none of the three programs}
            - {pkg: nave.dev/nave/cli, desc: shared packages import none of the three programs}
        pure:
          files: ["${base-path}/pkg/decide/**", "!${base-path}/pkg/decide/revision/**", "!$test"]
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions are pure and reach no API server}
            - {pkg: k8s.io/client-go/rest, desc: decisions are pure and reach no API server}
            - {pkg: k8s.io/utils/clock, desc: decisions are given the time}
        black-box:
          files: ["${base-path}/e2e/**", "${base-path}/hack/testbed/**", "${base-path}/hack/nave-demo/**"]
          deny:
            - {pkg: nave.dev/nave/hub, desc: drive nave through its binary and its API}
            - {pkg: nave.dev/nave/spoke, desc: drive nave through its binary and its API}
            - {pkg: nave.dev/nave/cli, desc: drive nave through its binary and its API}
        product:
          files: ["!${base-path}/hack/**", "!${base-path}/e2e/**", "!$test"]
          deny:
            - {pkg: nave.dev/nave/hack, desc: the testbed stays out of the product}
            - {pkg: sigs.k8s.io/kind, desc: the testbed stays out of the product}
            - {pkg: sigs.k8s.io/kwok, desc: the testbed stays out of the product}
            - {pkg: go.etcd.io/etcd, desc: the testbed stays out of the product}
        real-servers:
          deny:
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against a real API server from hack/testbed}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against a real API server from hack/testbed}
    funlen:
      lines: 70
      statements: -1
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # A table of cases is long without being complex, and tests put t before the context.
      - path: _test\.go
        linters: [funlen, gocognit, unparam]
      - path: _test\.go
        linters: [revive]
        text: context-as-argument
