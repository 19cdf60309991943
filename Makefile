# Each target first installs the Debian or Ubuntu packages that it lacks: see scripts/packages.txt.

TARGET := $(or $(CARGO_TARGET_DIR),target)

.PHONY: build demo test corpus bench

build:
	@scripts/install-packages build
	cargo build --release --locked

demo: build
	@scripts/install-packages demo
	@scripts/demo "$(TARGET)/release/eqopt" "$(TARGET)/demo"

test:
	@scripts/install-packages build test
	cargo test --workspace --locked

# Takes some minutes. To run one check at a time, see `python3 scripts/corpus --help`.
corpus: build
	@scripts/install-packages corpus
	python3 scripts/corpus all --eqopt "$(TARGET)/release/eqopt"

bench:
	@scripts/install-packages build corpus bench
	cargo bench --locked
