# The usual Python, or else another that LiteRT has a wheel for.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))" 2>/dev/null && echo $$name && exit; \
	done; echo python3)
DATA ?= ../shared/data
PEERS ?= peers
SETS ?= sets

.PHONY: demo test lint check-install bench bench-arm soak fuzz prior test-arm test-container test-ha test-networks test-picamera2 test-rtsp test-systemd

demo: .venv/ready
	.venv/bin/eigendoor demo

test: .venv/ready
	.venv/bin/pytest --numprocesses 4 --dist worksteal

# Whole systems and programs from outside, which these fetch into build/.
test-arm test-container test-networks test-picamera2 test-rtsp test-systemd: test-%: .venv/ready
	PEERS="$(PEERS)" .venv/bin/pytest -rP tests/system/test_$*.py

test-ha: .venv/ready
	PEERS="$(PEERS)" .venv/bin/pytest tests/system/test_home_assistant.py tests/system/test_teaching_in_home_assistant.py

# mypy needs torch's types to check the prior tool.
lint: .venv/torch
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

check-install:
	PYTHON=$(PYTHON) bash .ci/check-install

bench: .venv-bench/ready
	.venv-bench/bin/python -m eigendoor_bench "$(DATA)" --peers "$(PEERS)" --sets "$(SETS)" $(ARGS)

bench-arm: .venv/ready
	.venv/bin/python -m eigendoor_bench.speed.arm "$(DATA)" --peers "$(PEERS)"

soak: .venv/ready
	.venv/bin/python -m eigendoor_bench.speed.soak $(if $(PEERS),--networks "$(PEERS)") $(ARGS)

# The property-based tests of every parser, with fresh random input and far more of it.
fuzz: .venv/ready
	.venv/bin/pytest --numprocesses 2 --hypothesis-profile fuzz -m hypothesis \
		tests/fuzz tests/formats tests/test_config.py tests/test_source.py tests/service/test_mqtt_commands.py

prior: .venv/torch
	.venv/bin/python -m eigendoor_prior "$(DATA)/train" $(if $(PEERS),--networks "$(PEERS)") $(if $(SETS),--public-sets "$(SETS)") $(ARGS)

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable ".[dev]"
	touch $@

.venv/torch: .venv/ready
	.venv/bin/pip install --quiet --editable ".[prior]"
	touch $@

# OpenCV's classic recognisers are in its contrib build, which has to replace the plain one.
.venv-bench/ready: pyproject.toml
	$(PYTHON) -m venv --clear .venv-bench
	.venv-bench/bin/pip install --quiet --editable ".[train]" playwright dlib-bin face-recognition-models
	.venv-bench/bin/pip uninstall --quiet --yes opencv-python-headless
	.venv-bench/bin/pip install --quiet opencv-contrib-python-headless
	touch $@
