# Each target first installs the Debian or Ubuntu packages that it lacks: see scripts/packages.txt.

TARGET := $(or $(CARGO_TARGET_DIR),target)

.PHONY: build install demo test test-python suite corpus bench bench-loops bench-blas bench-costs bench-misses bench-packages bench-lds bench-layout bench-openmp fuzz

build:
	@scripts/install-packages build
	cargo build --release --locked

PREFIX := /usr/local
PROFILE := release
BUILT = $(TARGET)/$(PROFILE:dev=debug)

# The command and the pass plugin.
install:
	@scripts/install-packages build
	cargo build --profile $(PROFILE) --locked --package eqopt --package eqopt-plugin
	install -D "$(BUILT)/eqopt" "$(DESTDIR)$(PREFIX)/bin/eqopt"
	install -D -m 644 "$(BUILT)/libeqopt_plugin.so" "$(DESTDIR)$(PREFIX)/lib/libeqopt_plugin.so"

# An unoptimized plugin makes the same code, and takes a third of the time to build.
demo:
	@scripts/install-packages build demo
	cargo build --locked --package eqopt-plugin
	@scripts/demo "$(TARGET)/debug/libeqopt_plugin.so" "$(TARGET)/demo"

test:
	@scripts/install-packages build test
	@scripts/install-ptxas
	cargo test --workspace --locked

test-python:
	@scripts/install-packages python
	scripts/test-python

# Hard e-graphs for extractors, from the corpus. For OPTIONS, see `python3 scripts/suite.py --help`.
suite: build
	@scripts/install-packages corpus
	python3 scripts/suite.py --eqopt "$(TARGET)/release/eqopt" --corpus "$(TARGET)/corpus" --output "$(TARGET)/suite" $(OPTIONS)

# Takes some minutes. To run one check at a time, see `python3 scripts/corpus --help`.
corpus: build
	@scripts/install-packages corpus
	cargo build --release --locked --package eqopt-plugin
	python3 scripts/corpus all --eqopt "$(TARGET)/release/eqopt"

bench:
	@scripts/install-packages build corpus bench
	cargo bench --locked

# KERNELS names C files or folders. For OPTIONS, see `python3 scripts/bench_loops.py --help`.
KERNELS := benches/loops

bench-loops: build
	@scripts/install-packages bench-loops
	python3 scripts/bench_loops.py $(KERNELS) --eqopt "$(TARGET)/release/eqopt" --cache "$(TARGET)/bench-loops" $(OPTIONS)

# For OPTIONS, see `python3 scripts/bench_blas.py --help`.
bench-blas:
	@scripts/install-packages build bench-blas
	cargo build --release --locked --package eqopt-plugin
	python3 scripts/bench_blas.py --plugin "$(TARGET)/release/libeqopt_plugin.so" $(OPTIONS)

# For OPTIONS, see `python3 scripts/bench_costs.py --help`.
bench-costs: build
	@scripts/install-packages bench-loops
	python3 scripts/bench_costs.py --eqopt "$(TARGET)/release/eqopt" $(OPTIONS)

# For OPTIONS, see `python3 scripts/bench_packages.py --help`.
bench-packages:
	@scripts/install-packages build bench-packages
	cargo build --release --locked --package eqopt-plugin
	python3 scripts/bench_packages.py --plugin "$(TARGET)/release/libeqopt_plugin.so" --cache "$(TARGET)/bench-packages" $(OPTIONS)

bench-misses: build
	python3 scripts/bench_misses.py --eqopt "$(TARGET)/release/eqopt"

# CASES names .hip, .cl or .ll files, or folders of them.
CASES := tests/files/lds/Inputs

bench-lds: build
	@scripts/install-packages bench-lds
	python3 scripts/bench_lds.py $(CASES) --eqopt "$(TARGET)/release/eqopt" $(OPTIONS)

# Here CASES names .cu files, or folders of them. For OPTIONS, see `python3 scripts/bench_layout.py --help`.
bench-layout: CASES := tests/files/layout/Inputs
bench-layout:
	@scripts/install-packages build bench-layout
	cargo build --release --locked --package eqopt-plugin
	python3 scripts/bench_layout.py $(CASES) --plugin "$(TARGET)/release/libeqopt_plugin.so" $(OPTIONS)

# Here CASES names .c, .cpp or .ll files, or folders of them.
bench-openmp: CASES := benches/openmp
bench-openmp: build
	@scripts/install-packages bench-openmp
	python3 scripts/bench_openmp.py $(CASES) --eqopt "$(TARGET)/release/eqopt" $(OPTIONS)

# The long campaign. Lower the counts for a quick look, or change SEED to try other programs.
SEED := 1
FUNCTIONS := 1000000
MUTANTS := 1000
# Each of these has 25 nests.
NEST_PROGRAMS := 220
# Each of these has 5 GPU kernels.
LDS_PROGRAMS := 1000
# Each of these has 20 GPU kernels.
LAYOUT_PROGRAMS := 100
OPENMP_PROGRAMS := 1000
PROGRAMS := 1000
PARSER_SECONDS := 120
CARGO_FUZZ := $(TARGET)/tools/bin/cargo-fuzz
FUZZ_PARTS := fuzz-openmp fuzz-nests fuzz-lds fuzz-layout fuzz-functions fuzz-programs fuzz-parsers
FUZZ_TEST = EQOPT_SEED=$(SEED) cargo test --release --locked --test main -- --nocapture --include-ignored

.PHONY: fuzz-tools $(FUZZ_PARTS)

fuzz: $(FUZZ_PARTS)

fuzz-tools:
	@scripts/install-packages build test fuzz
	@scripts/install-ptxas
	cargo test --release --locked --test main --no-run

fuzz-openmp: fuzz-tools
	EQOPT_OPENMP_PROGRAMS=$(OPENMP_PROGRAMS) $(FUZZ_TEST) random_offload

fuzz-nests: fuzz-tools
	EQOPT_LOOP_PROGRAMS=$(NEST_PROGRAMS) $(FUZZ_TEST) random_nests

fuzz-lds: fuzz-tools
	EQOPT_LDS_PROGRAMS=$(LDS_PROGRAMS) $(FUZZ_TEST) random_kernels

fuzz-layout: fuzz-tools
	EQOPT_LAYOUT_PROGRAMS=$(LAYOUT_PROGRAMS) $(FUZZ_TEST) random_layouts

fuzz-functions: fuzz-tools
	EQOPT_FUNCTIONS=$(FUNCTIONS) EQOPT_MUTANTS=$(MUTANTS) $(FUZZ_TEST) refinement

fuzz-programs: fuzz-tools
	for generator in csmith stress; do \
		python3 scripts/fuzz.py $$generator --count $(PROGRAMS) --seed $(SEED) --eqopt "$(TARGET)/release/eqopt" || exit; \
	done

fuzz-parsers: $(CARGO_FUZZ)
	for parser in rules costs; do \
		mkdir -p "$(TARGET)/fuzz-corpus/$$parser" && "$(CARGO_FUZZ)" run --sanitizer none --features libfuzzer $$parser \
			"$(TARGET)/fuzz-corpus/$$parser" $$parser -- -seed=$(SEED) -max_total_time=$(PARSER_SECONDS) -max_len=1000 \
			-timeout=20 || exit; \
	done

$(CARGO_FUZZ):
	cargo install cargo-fuzz --locked --root "$(TARGET)/tools"
