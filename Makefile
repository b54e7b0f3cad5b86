CONDA ?= $(notdir $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool)))))
PYTHON ?= python3
ZIP ?= dist/benthoscope.zip
ENVIRONMENT := $(if $(CONDA),.env,.venv)
QGIS ?= 3.40
OTHER_QGIS ?= .env-$(QGIS)
RUN := scripts/within $(ENVIRONMENT)
READY := $(ENVIRONMENT)/.ready .build/kernels
KERNELS := $(shell grep -rlE '@(kernel|summing|formula)' core --include='*.py')
SHIPPED := __init__.py plugin.py core processing_provider ui
# Tests of one file share their fixtures, and so a worker. More threads than cores would slow them all.
WORKERS ?= auto
PYTEST := env QT_QPA_PLATFORM=offscreen OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 \
	python -m pytest -n $(WORKERS) --maxprocesses 4 --dist loadfile

.PHONY: demo test test-python test-qgis check zip bench docs screenshots

demo: $(READY)
	$(RUN) python -m benthoscope.core.command --demo --output demo
	@$(if $(CONDA),echo "To see it: $(RUN) qgis demo/project.qgs",$(NO_QGIS))

test: $(READY)
	$(RUN) $(PYTEST) $(if $(CONDA),,--ignore tests/in_qgis) $(TESTS)
	@$(if $(CONDA),,$(NO_QGIS))

# The core on the Python of .python-version, with the latest libraries. QGIS brings older ones.
test-python: .venv/.ready .build/kernels
	.venv/bin/python -m pip install --quiet torch
	scripts/within .venv $(PYTEST) --ignore tests/in_qgis $(TESTS)

# The ZIP and the docks in another version of QGIS, with rasterio from a pip wheel as most users have it.
test-qgis: $(OTHER_QGIS)/.ready .build/kernels zip
	scripts/within $(OTHER_QGIS) python scripts/try_zip.py $(ZIP)
	scripts/within $(OTHER_QGIS) $(PYTEST) $(or $(TESTS),tests/in_qgis)

# QGS105 would have iface be a global, and the QGS2 rules guess a method's class from its name.
check: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) bandit --quiet --recursive $(SHIPPED)
	$(RUN) flake8 --select QGS --ignore QGS105,QGS2 $(filter-out core,$(SHIPPED))
	cd .build && ../scripts/within ../$(ENVIRONMENT) mypy --config-file ../pyproject.toml \
		$(addprefix benthoscope/,$(SHIPPED))
	$(RUN) python scripts/check_imports.py

# Tracked files as they stand, with any changes that are not yet committed.
zip:
	mkdir -p $(dir $(ZIP))
	git archive --prefix=benthoscope/ --output $(ZIP) $$(git stash create 2>/dev/null | grep . || echo HEAD)

bench: .venv-bench/.ready $(READY)
	scripts/within .venv-bench python benchmarks/run.py $(BENCHMARKS)

docs: $(READY)
	$(RUN) python scripts/tool_reference.py > docs/tools.md

screenshots: $(READY) zip
	xvfb-run -a -s '-screen 0 1500x900x24' $(RUN) bash scripts/screenshots.sh $(ZIP) $(or $(IMAGES),docs/images) "$(THEME)"

NO_QGIS = echo "QGIS and its tests were left out. To get them, put micromamba, mamba or conda on the PATH."

.env/.ready: environment.yml requirements-dev.txt
	rm -rf .env
	$(CONDA) env create --yes --quiet --prefix ./.env --file environment.yml
	.env/bin/python -m pip install --quiet -r requirements-dev.txt pytest-qgis
	touch $@

$(OTHER_QGIS)/.ready:
	$(or $(CONDA),$(error This needs micromamba, mamba or conda on the PATH)) create --yes --quiet --prefix $(abspath $(@D)) \
		--override-channels --channel conda-forge qgis=$(QGIS) pip \
		$(patsubst matplotlib,matplotlib-base,$(filter-out rasterio,$(shell cut -d'>' -f1 requirements.txt)))
	$(@D)/bin/python -m pip install --quiet rasterio segyio distributed pytest-qgis pytest-xdist hypothesis
	touch $@

.venv/.ready: requirements.txt requirements-dev.txt
.venv-bench/.ready: requirements.txt benchmarks/requirements.txt
.venv/.ready .venv-bench/.ready: .python-version
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet $(addprefix -r ,$(filter %.txt,$^))
	touch $@

# The checkout under its package name. numba's cache misses edits to a function that a kernel calls
# from another file, so it is emptied whenever any compiled source changes.
.build/kernels: $(KERNELS)
	mkdir -p .build
	ln -sfn .. .build/benthoscope
	find core -name '*.nb[ic]' -delete
	touch $@
