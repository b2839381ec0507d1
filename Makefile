# ROS=jazzy gives a second environment, with Jazzy's wheels, NumPy 1.26 and OpenCV 4.6.
ROS ?= kilted
PYTHON ?= python3
VENV ?= $(if $(filter kilted,$(ROS)),.venv,.venv-$(ROS))

# The environment brings its own ROS, which a sourced one must not shadow.
unexport PYTHONPATH AMENT_PREFIX_PATH CMAKE_PREFIX_PATH LD_LIBRARY_PATH RMW_IMPLEMENTATION

.PHONY: setup demo test quick lint bench lock clean

setup: $(VENV)/.messages

demo: setup
	$(VENV)/bin/fg3d demo --ros $(ARGS)

test: setup
	$(VENV)/bin/python -m pytest $(ARGS)

# The stages alone: no commands, nodes, browser or real footage.
quick: setup
	FG3D_DATA= $(VENV)/bin/python -m pytest -m "not slow" $(ARGS) \
		test/core test/planar test/volumetric test/tracking test/test_imports.py

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

bench: setup
	$(VENV)/bin/python -m benchmarks $(ARGS)

$(VENV)/.packages: requirements/$(ROS).txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("fg3d needs Python 3.11 or later: try make PYTHON=python3.11")'
	@echo "Installing the pinned packages into $(VENV); this takes a minute or two."
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --no-deps --requirement $<
	$(VENV)/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

$(VENV)/.messages: $(VENV)/.packages CMakeLists.txt package.xml $(wildcard msg/* srv/*)
	$(VENV)/bin/fg3d ros-setup
	@touch $@

# Pins every package again, after a change to pyproject.toml. Needs uv.
LOCK = uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command "make lock" pyproject.toml
lock:
	$(LOCK) --extra dev --extra ros -o requirements/kilted.txt
	$(LOCK) --extra dev --extra ros-jazzy -c requirements/jazzy.in -o requirements/jazzy.txt
	$(LOCK) --extra colcon -c requirements/jazzy.in -o requirements/colcon.txt \
		$(addprefix --no-emit-package ,numpy opencv-python-headless scipy)

clean:
	rm -rf .venv .venv-* build dist *.egg-info
