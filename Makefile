# Every target first installs what is missing. Downloads and builds go to ~/.cache/bulkhead.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
BIN := .venv/bin
JUNIT ?= build/junit.xml
SHARD ?= 1/1
RECEIPTS ?= build/campaign
NIGHTS ?= build/nightly
KEYWORDS ?= build/keywords.html

.PHONY: help setup demo test bench papers nightly baseline campaign dashboards flash-farm keywords lint

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' Makefile

setup: ## Install missing Debian packages, and the Python package in .venv
	@.ci/setup

demo: setup ## Run the attacks, fly both systems and write a report
	$(BIN)/bulkhead demo

test: setup ## Run the quick tests
	$(BIN)/pytest -n 2 -m "not nightly and not campaign"

bench: setup ## Measure calls, messages and an enclave's start beside OP-TEE; BENCH=all for every group
	$(BIN)/bulkhead bench $${BENCH:-}

papers: setup ## Make the runs that are missing, and redraw the dissertation's figures and tables
	$(BIN)/bulkhead report --papers --run-missing

nightly: setup ## Run every suite and benchmark, compare and report; PARTS, DAY, ONLY, BENCH and INFLUX are optional
	@$(BIN)/python -m bulkhead.testing.nightly $(PARTS) --output="$(NIGHTS)" --junit="$(JUNIT)" \
		--day="$${DAY:-}" --only="$${ONLY:-}" --bench="$${BENCH:-}"

baseline: setup ## Make datasets/baselines again; PARTS is optional
	@$(BIN)/python -m bulkhead.testing.nightly $(PARTS) --output="$(NIGHTS)" --renew

campaign: setup ## Run the soaks and sweeps that have not yet passed on this tree; SHARD=1/3 for a part
	@[[ "$(SHARD)" =~ ^[0-9]+/[0-9]+$$ ]] || { echo "SHARD is like 1/3, not '$(SHARD)'" >&2; exit 2; }
	$(BIN)/pytest -v -m campaign -p bulkhead.testing.resume --resume="$(RECEIPTS)" \
		--group=$(subst /, --splits=,$(SHARD)) --splitting-algorithm=least_duration

dashboards: setup ## Publish the runs to InfluxDB on loopback, and show them in Grafana or the report
	$(BIN)/bulkhead dashboards

keywords: setup ## Write the manual of the Robot Framework library
	$(BIN)/libdoc bulkhead.testing.keywords.Bulkhead "$(KEYWORDS)"

flash-farm: setup ## Flash and verify every target of INVENTORY; with none, two local QEMU workers
	$(BIN)/bulkhead farm flash $${INVENTORY:+--inventory="$$INVENTORY"}

lint: setup ## Check the format, style and types of the Python, the C and the workflows
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	.ci/actionlint
	git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
	$(BIN)/python -m bulkhead.build.tidy
