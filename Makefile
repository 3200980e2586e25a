# Everything runs in environments inside this folder, which make creates when they are first needed.
PYTHON ?= python3
VENV ?= .venv
TORCH_VENV ?= .venv-torch
PIP = -m pip install --quiet --disable-pip-version-check
PYTEST = -m pytest -q -n auto

.PHONY: demo test parity tutorials site lint clean

demo: $(VENV)/.base  ## the main job
	$(VENV)/bin/python -m tracer lenet

test: $(VENV)/.test  ## needs neither PyTorch, Graphviz nor a browser
	$(VENV)/bin/python $(PYTEST) tests/minitorch tests/tracer

parity: $(TORCH_VENV)/.torch  ## installs PyTorch, and compares with it
	REQUIRE_TORCH=1 $(TORCH_VENV)/bin/python $(PYTEST) tests/parity

tutorials: $(VENV)/.draw $(TORCH_VENV)/.torch  ## renews the lessons' output and figures; CHECK=1 only checks
	$(VENV)/bin/python -m scripts.make_tutorials --torch-python $(TORCH_VENV)/bin/python $(if $(CHECK),--check)

site: $(VENV)/.site  ## the lessons and the manual, in site/index.html
	$(VENV)/bin/python -m scripts.make_site

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

clean:
	rm -rf $(VENV) $(TORCH_VENV) build dist *.egg-info

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python $(PIP) --editable .
	touch $@

# One stamp for each extra of pyproject.toml.
$(VENV)/.%: $(VENV)/.base
	$(VENV)/bin/python $(PIP) --editable '.[$*]'
	touch $@

# PyTorch has an environment of its own, so that `make test` shows what a laptop without it gets.
$(TORCH_VENV)/.torch: pyproject.toml
	$(PYTHON) -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/python $(PIP) torch==2.13.0 --editable '.[test]'
	touch $@
