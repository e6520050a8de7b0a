.PHONY: build run test chaos soak test-wasi test-interop fuzz lint bench dist bench-edges profile bench-doors bench-javascript

# FLAGS goes to the demo or the benchmark: make run FLAGS='--port 7000'
FLAGS ?=

# Without text/template the linker can drop unused methods: a third of the binary.
build:
	CGO_ENABLED=0 go build -trimpath -tags urfave_cli_no_template -o bin/ ./cmd/brink

run:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./examples/demo
	@exec bin/demo $(FLAGS)

test:
	go test -pgo=off ./...
	go test -pgo=off -tags unfenced -run WithoutFencing ./test/chaos

# A cluster under ten minutes of faults. The same SEED chooses the same faults.
SEED ?= $(shell date +%s)
chaos:
	go test -pgo=off -timeout 30m ./test/chaos -run Linearizable -seed $(SEED) -rounds 35

# Half an hour of clients and faults, in which memory, goroutines and descriptors must stay flat. Needs Linux.
soak:
	go test -pgo=off -timeout 40m -v ./test/soak -run NothingLeaks -length 30m

# The engine's tests, built for WebAssembly and run under wazero.
test-wasi:
	GOOS=js GOARCH=wasm go build ./engine/...
	PATH="$$(dirname "$$(go tool -n wazero)"):$$(go env GOROOT)/lib/wasm:$$PATH" \
		GOWASIRUNTIME=wazero GOOS=wasip1 GOARCH=wasm go test -short ./engine/...

# Needs the programs that .ci/run installs.
test-interop: node_modules
	go test -pgo=off -tags interop $$(grep -rl --include='*_test.go' --exclude-dir=node_modules '^//go:build interop' . | xargs -n1 dirname | sort -u)

# Each target in turn. `make test` runs their seeds, and any failing input that this leaves in testdata.
FUZZTIME ?= 20s
fuzz:
	grep -ro --include='*_test.go' --exclude-dir=node_modules '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		go test -pgo=off -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x "$$(dirname "$$file")" || exit 1; \
	done

lint: node_modules
	golangci-lint run
	GOOS=wasip1 GOARCH=wasm golangci-lint run --tests=false ./wasm/guest ./examples/module-go
	npm run --silent lint

node_modules: package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts
	@touch $@

# Needs Linux, two cores, Valkey and Redis.
bench: build
	go run ./test/bench -brink bin/brink $(FLAGS)
	$(if $(FLAGS),,$(MAKE) bench-edges bench-javascript bench-doors)

# Renews the profile that guides the compiler when it builds cmd/brink.
profile:
	go run -trimpath ./test/bench -profile cmd/brink/default.pgo -only '\.lua|keys|, 10 elements' -rounds 2

bench-edges: build
	go run ./test/bench/edges -brink bin/brink $(FLAGS)

bench-doors: build
	go run ./test/bench/doors -brink bin/brink $(FLAGS)

bench-javascript: build node_modules
	node test/bench/javascript/gets.js bin/brink

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

# Static binaries, the JavaScript client's npm tarball, and their checksums.
dist: node_modules
	rm -rf dist && mkdir dist
	for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		CGO_ENABLED=0 go build -trimpath -tags urfave_cli_no_template -ldflags='-s -w' -o dist/brink-$$GOOS-$$GOARCH$$(go env GOEXE) ./cmd/brink || exit 1; \
	done
	npm pack --silent --pack-destination dist ./edge/js
	cd dist && shasum -a 256 * > SHA256SUMS
