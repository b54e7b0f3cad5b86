CONDA ?= $(notdir $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool)))))
PYTHON ?= python3
ZIP ?= dist/benthoscope.zip
ENVIRONMENT := $(if $(CONDA),.env,.venv)
RUN := scripts/within $(ENVIRONMENT)
READY := $(ENVIRONMENT)/.ready .build/kernels
KERNELS := $(shell grep -rlE '@(kernel|summing|formula)' core --include='*.py')

.PHONY: demo test check zip bench docs screenshots

demo: $(READY)
	$(RUN) python -m benthoscope.core.command --demo --output demo
	@$(if $(CONDA),echo "To see it: $(RUN) qgis demo/project.qgs",$(NO_QGIS))

test: $(READY)
	QT_QPA_PLATFORM=offscreen $(RUN) python -m pytest $(if $(CONDA),,--ignore tests/in_qgis) $(TESTS)
	@$(if $(CONDA),,$(NO_QGIS))

check: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	cd .build && ../scripts/within ../$(ENVIRONMENT) mypy --config-file ../pyproject.toml \
		$(addprefix benthoscope/,__init__.py plugin.py core processing_provider ui)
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

.venv/.ready: requirements.txt requirements-dev.txt
.venv-bench/.ready: requirements.txt benchmarks/requirements.txt
.venv/.ready .venv-bench/.ready:
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet $(addprefix -r ,$^)
	touch $@

# The checkout under its package name. numba's cache misses edits to a function that a kernel calls
# from another file, so it is emptied whenever any compiled source changes.
.build/kernels: $(KERNELS)
	mkdir -p .build
	ln -sfn .. .build/benthoscope
	find core -name '*.nb[ic]' -delete
	touch $@
