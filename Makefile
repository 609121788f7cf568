# Every target compiles with the flags of a release, so that one build cache serves them all.
export CGO_ENABLED := 0
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
IMAGE ?= nave:$(VERSION)
ARCH ?= $(shell go env GOARCH)
# What `make dist` builds for: some of linux/amd64, linux/arm64, darwin/amd64 and darwin/arm64, or all. The default is this machine.
PLATFORMS ?=
# Where `make install` puts the programs: PREFIX/bin, or else where `go install` would.
BINDIR ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin))
# Further flags for `go test`, and for `nave-demo up`.
TEST_FLAGS ?=
DEMO_FLAGS ?=
# With -short, `make test` gives its randomized tests about a third of their cases. `make test-all` runs them in full.
SHORT ?= -short
# What `make race` tests.
PACKAGES ?= ./...
# The oldest and the newest version of Kubernetes, for `make test-versions`.
KUBERNETES ?= 1.31.4 1.34.3
# The seeds of `make soak`, and its size. See docs/soak.md.
SEEDS ?= 1,2,3
SOAK_FLAGS ?= -spokes 3 -faults 160 -gentle-faults 120 -quiet 12s
# -optional adds the optional cases to `make conformance`. See docs/exports.md.
CONFORMANCE_FLAGS ?=
# The flags and scenarios of `make bench`.
BENCH ?= app bundle fairness scale

BIN := $(CURDIR)/bin
GO_BUILD := go build -ldflags '-X nave.dev/nave/pkg/names.Version=$(VERSION)'
GO_TEST := NAVE_BINARY='$(BIN)/nave' go test -count=1 -timeout=20m -parallel=8 $(TEST_FLAGS)

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.PHONY: help build install dist test test-all test-versions test-release conformance race e2e soak sabotage bench vet lint check-alerts check-sabotage check-generated generate web image demo demo-down

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build nave and nave-demo into bin/
	$(GO_BUILD) -o bin/ . ./hack/nave-demo
ifneq ($(shell go env GOOS),linux)
	GOOS=linux $(GO_BUILD) -o bin/nave-linux .
endif

install: build ## Install nave, kubectl-nave and nave-demo in PREFIX/bin, or else in Go's own bin
	install -d '$(DESTDIR)$(BINDIR)'
	install bin/nave bin/nave-demo $(if $(filter linux,$(shell go env GOOS)),,bin/nave-linux) '$(DESTDIR)$(BINDIR)'
	cd '$(DESTDIR)$(BINDIR)' && ln -sf nave kubectl-nave && ln -sf nave kubectl_complete-nave
	@command -v nave >/dev/null || echo 'Add $(BINDIR) to your PATH.'

dist: ## Write the archives, the image, the Helm chart and their checksums to dist/
	go run ./hack/dist -version '$(VERSION)' -image '$(IMAGE)' $(PLATFORMS)

# The packages with a fleet spend much of their time waiting, so more of them run at once than a small machine has cores.
# The longest start first, so that none is left running alone at the end, and busy ones alternate with those that wait.
LONGEST := $(addprefix ./e2e/,operations work nodes guardrails placement bundles sources access apps recovery services monitoring membership soak)
test: build ## Run the tests, against real API servers; needs no container engine
	$(GO_TEST) $(SHORT) -p=4 $(LONGEST) ./...

# One at a time, even under `make -j`, because each keeps a small machine busy.
test-all: ## Run test, e2e, conformance, test-versions, test-release, soak and sabotage; needs all that those need
	$(MAKE) -j1 SHORT= check-sabotage test e2e conformance test-versions test-release soak sabotage

test-versions: build ## Test the main paths with the hub and the spokes on different versions of Kubernetes
	hack/test-versions $(KUBERNETES) env $(GO_TEST)

test-release: build ## Test what `make dist` writes; needs Helm 4 and a container engine
	$(GO_TEST) -tags kind ./e2e/release/...

# A process that finds a race goes on, so each writes its findings to a file.
race: build ## Run the tests of `make test` with the race detector, in nave's own processes too; needs a C compiler
	rm -rf '$(BIN)/race' && CGO_ENABLED=1 $(GO_BUILD) -race -o '$(BIN)/race/' .
	CGO_ENABLED=1 GORACE='log_path=$(BIN)/race/found atexit_sleep_ms=0' NAVE_BINARY='$(BIN)/race/nave' NAVE_DEMO_BINARY='$(BIN)/nave-demo' \
		go test -race -count=1 -timeout=60m -p=3 -parallel=4 $(TEST_FLAGS) $(PACKAGES); status=$$?; \
		! cat '$(BIN)'/race/found.* 2>/dev/null && exit $$status

e2e: build ## Run the tests in a browser and on kind clusters; needs Chromium or Chrome, and a container engine
	$(GO_TEST) -tags kind ./e2e/dashboard/...
	$(GO_TEST) -tags kind ./e2e/kind/...

conformance: build ## Run the required cases of mcs-api's conformance suite on kind; needs Linux, socat, OpenBSD's nc and nslookup
	$(GO_TEST) -v -timeout=60m -tags kind ./e2e/conformance $(CONFORMANCE_FLAGS)

soak: build ## Check the promises through 1,000 random faults; takes a quarter of an hour
	$(GO_TEST) -v -timeout=3h ./e2e/soak -run UnderFaults -seeds '$(SEEDS)' $(SOAK_FLAGS)

# A sabotaged soak spends much of its time waiting for a deadline, so two run at once.
sabotage: build ## Break nave on purpose, to show that each check of the soak can fail
	$(GO_TEST) -v -timeout=3h -parallel=2 -tags sabotage -run SabotageIsFound $(TEST_FLAGS) ./e2e/soak

bench: build ## Measure what changes cost; needs Linux. See docs/performance.md
	NAVE_BINARY='$(BIN)/nave' go run ./hack/bench $(BENCH)

vet: ## Type-check all code, tests included
	go vet -tags kind,sabotage ./...

# A cache that checkouts share replays findings under another one's paths, where their exemptions may no longer be read.
lint: bin/tools/golangci-lint ## Lint all code, tests included
	GOLANGCI_LINT_CACHE='$(BIN)/lint-cache' bin/tools/golangci-lint run ./...

check-alerts: ## Test the alert rules and the dashboard's queries; needs Prometheus' promtool
	promtool test rules config/monitoring/alerts_test.yaml
	sed -n 's/[$$]__rate_interval/5m/; s/.*"expr": \(".*"\), "legendFormat".*/    - {record: panel, expr: \1}/p' config/monitoring/dashboard.json | \
		{ printf 'groups:\n  - name: dashboard\n    rules:\n'; cat; } | promtool check rules --lint=none /dev/stdin >/dev/null

check-sabotage: ## Fail if a patch of `make sabotage` no longer applies or compiles; starts no cluster
	$(GO_TEST) -tags sabotage -run SabotageFits ./e2e/soak

check-generated: ## Fail if a generated file is out of date; needs Node.js
	hack/check-generated

generate: bin/tools/controller-gen ## Regenerate the CRDs, the deep copies and docs/reference
	PATH='$(BIN)/tools':"$$PATH" go generate ./...

web: ## Type-check the browser's code and build it into pkg/ui/dist; needs Node.js
	cd pkg/ui/web && npm ci --silent && npm run --silent build

image: ## Write the container image to bin/nave-image.tar; needs no daemon
	GOOS=linux GOARCH=$(ARCH) $(GO_BUILD) -o bin/linux-$(ARCH)/nave .
	go run ./hack/image bin/linux-$(ARCH)/nave '$(IMAGE)' > bin/nave-image.tar.new
	mv bin/nave-image.tar.new bin/nave-image.tar

demo: build ## Start a hub and three spokes on this machine, with a sample App
	bin/nave-demo up $(DEMO_FLAGS)

demo-down: build ## Remove the demo
	bin/nave-demo down

bin/tools/%: hack/tools/%/go.mod
	hack/tools/install $* '$(BIN)/tools'
