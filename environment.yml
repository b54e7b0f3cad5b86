# QGIS, the libraries of requirements.txt, and the optional PyTorch. `make` adds the test tools with pip.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - qgis=3.44
  - libopenblas  # QGIS links to it without saying so, and PyTorch would put MKL in its place.
  - numpy
  - scipy
  - numba
  - scikit-learn
  - rasterio
  - shapely
  - pyproj
  - pandas
  - matplotlib-base
  - jinja2
  - charset-normalizer
  - openpyxl
  - pyqtgraph
  - pytorch-cpu
  - pip
