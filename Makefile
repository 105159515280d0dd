PYTHON ?= python3
# pip 23's resolver cannot install MLServer's dependencies.
NEW_VENV = $(PYTHON) -m venv $(1) && $(1)/bin/pip install --quiet --upgrade pip
INSTALL = .venv/bin/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint format generate stubs kernels bench

demo: .venv/installed
	.venv/bin/prequent demo

# Tests often wait, so there are processes to spare, and BLAS's threads would only spin. In their
# own order, the files of a folder share its fixtures.
test: .venv/installed-test
	OPENBLAS_NUM_THREADS=1 .venv/bin/pytest --numprocesses $$((2 * $$(getconf _NPROCESSORS_ONLN))) \
		--maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-lint .venv-stubs/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.venv/bin/python scripts/generate.py --check

format: .venv/installed-lint
	.venv/bin/ruff check --fix .
	.venv/bin/ruff format .

generate stubs: .venv/installed .venv-stubs/installed
	.venv/bin/python scripts/generate.py

kernels: .venv/installed
	.venv/bin/python scripts/list_kernels.py

bench: .venv/installed-bench .venv-mlserver/installed .venv-dowhy/installed .venv-evidently/installed
	.venv/bin/python -m bench $(TASKS)

.venv/installed: pyproject.toml constraints.txt
	$(call NEW_VENV,.venv)
	$(INSTALL) .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@

# Stubs need a runtime as new as their generator, so the generator is an old one, kept apart.
.venv-stubs/installed:
	$(call NEW_VENV,.venv-stubs)
	.venv-stubs/bin/pip install --quiet grpcio-tools==1.71.0
	touch $@

# MLServer needs an older protobuf than the one that Prequent is measured with.
.venv-mlserver/installed:
	$(call NEW_VENV,.venv-mlserver)
	.venv-mlserver/bin/pip install --quiet mlserver==1.7.1 river==0.28.0
	touch $@

# DoWhy brings some 40 packages, with bounds of their own.
.venv-dowhy/installed:
	$(call NEW_VENV,.venv-dowhy)
	.venv-dowhy/bin/pip install --quiet dowhy==0.14
	touch $@

# Evidently needs pandas 2.
.venv-evidently/installed:
	$(call NEW_VENV,.venv-evidently)
	.venv-evidently/bin/pip install --quiet evidently==0.7.23 'pandas<3'
	touch $@
