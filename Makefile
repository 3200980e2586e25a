# Everything runs in environments inside this folder, which make creates when they are first needed.
PYTHON ?= python3
VENV ?= .venv
TORCH_VENV ?= .venv-torch
CONDA_ENV ?= .venv-conda
VISION_ENV ?= .venv-vision
PORT ?= 8000
PIP = -m pip install --quiet --disable-pip-version-check
PYTEST = -m pytest -q -n auto

.PHONY: demo test parity parity-newer parity-vision test-more test-recorder tutorials images site serve bench lint clean

demo: $(VENV)/.base  ## the main job
	$(VENV)/bin/python -m tracer lenet

test: $(VENV)/.test  ## needs neither PyTorch, Graphviz nor a browser
	$(VENV)/bin/python $(PYTEST) tests/minitorch tests/tracer

parity: $(TORCH_VENV)/.torch  ## installs PyTorch, and compares with it
	REQUIRE_TORCH=1 $(TORCH_VENV)/bin/python $(PYTEST) tests/parity

parity-newer: $(CONDA_ENV)/.torch  ## the recorder on Python 3.13 and conda-forge's PyTorch; needs micromamba
	REQUIRE_TORCH=1 $(CONDA_ENV)/bin/python $(PYTEST) $(addprefix tests/parity/test_,recorder_on_torch.py flow_on_torch.py operators.py)

parity-vision: $(VISION_ENV)/.torch  ## minitorch.vision against conda-forge's torchvision; needs micromamba
	REQUIRE_TORCH=1 $(VISION_ENV)/bin/python $(PYTEST) tests/vision

# These need Graphviz, Chromium, Firefox, Node.js and git. What is missing is skipped, except in CI.
test-more: $(VENV)/.test $(VENV)/.draw $(VENV)/.browser $(VENV)/.site tests/mermaid/node_modules $(TORCH_VENV)/.torch
	$(VENV)/bin/python $(PYTEST) tests/runs tests/render tests/classroom tests/notebooks tests/install --dist loadfile
	TORCH_PYTHON=$(abspath $(TORCH_VENV))/bin/python $(VENV)/bin/python -m pytest -q tests/browser

test-recorder: $(VENV)/.base  ## for another Python: make test-recorder PYTHON=python3.13 VENV=.venv-3.13
	$(VENV)/bin/python $(PIP) hypothesis coverage
	$(VENV)/bin/python -m pytest -q tests/tracer/test_recorder.py tests/tracer/test_loops.py

tutorials: $(VENV)/.draw $(TORCH_VENV)/.torch  ## renews the lessons' output and figures; CHECK=1 only checks
	$(VENV)/bin/python -m scripts.make_tutorials --torch-python $(TORCH_VENV)/bin/python $(if $(CHECK),--check)

images: $(VENV)/.browser  ## the README's figure and screenshot
	$(VENV)/bin/python -m tracer draw lenet --phase forward -o docs/images/sequence.svg
	$(VENV)/bin/python scripts/screenshot.py

site: $(VENV)/.site  ## the lessons, the manual and the playground, in site/; needs Node.js
	$(VENV)/bin/python -m scripts.make_site
	$(VENV)/bin/python -m scripts.make_playground

serve: $(VENV)/.base  ## serves site/ to this machine only, and builds it if it is not there
	test -f site/playground/index.html || $(MAKE) site
	@echo "The playground: http://localhost:$(PORT)/playground/"
	$(VENV)/bin/python -m http.server $(PORT) --bind 127.0.0.1 --directory site

bench: $(TORCH_VENV)/.torch $(CONDA_ENV)/.torch $(VISION_ENV)/.torch  ## the table in docs/performance.md; wants an idle machine
	$(TORCH_VENV)/bin/python $(PIP) torchinfo torchview playwright
	NEWER_PYTHON=$(CONDA_ENV)/bin/python VISION_PYTHON=$(VISION_ENV)/bin/python \
		$(TORCH_VENV)/bin/python benchmarks/run.py $(ROWS)

# mypy needs the types of every optional library.
lint: $(VENV)/.lint $(VENV)/.test $(VENV)/.draw $(VENV)/.browser $(VENV)/.site
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

clean:
	rm -rf .venv .venv-* build dist site *.egg-info tests/mermaid/node_modules playground/node_modules

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python $(PIP) --editable '.[vision]'
	@# Without the system's Graphviz, the draw extra brings its own. Only diagrams need it, so it may fail.
	-@command -v dot >/dev/null || $(VENV)/bin/python $(PIP) --only-binary pygraphviz --editable '.[draw]'
	touch $@

# One stamp for each extra of pyproject.toml.
$(VENV)/.%: $(VENV)/.base
	$(VENV)/bin/python $(PIP) --editable '.[$*]'
	touch $@

# PyTorch has an environment of its own, so that `make test` shows what a laptop without it gets.
$(TORCH_VENV)/.torch: pyproject.toml
	$(PYTHON) -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/python $(PIP) torch==2.13.0 --editable '.[test,vision]'
	touch $@

$(CONDA_ENV)/.torch: pyproject.toml
	micromamba create --quiet --yes --prefix $(abspath $(CONDA_ENV)) --channel conda-forge python=3.13 'pytorch-cpu<2.15' pip
	$(CONDA_ENV)/bin/python $(PIP) --editable . pytest-xdist hypothesis
	touch $@

$(VISION_ENV)/.torch: pyproject.toml
	micromamba create --quiet --yes --prefix $(abspath $(VISION_ENV)) --channel conda-forge python=3.13 pytorch-cpu 'torchvision=*=cpu*' pip
	$(VISION_ENV)/bin/python $(PIP) --editable . pytest-xdist hypothesis
	touch $@

tests/mermaid/node_modules: tests/mermaid/package.json
	-cd tests/mermaid && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock
