# Only curvilinear regridding needs conda, for xESMF. From the checkout: conda env create -f environment.yml
name: xocean-ml
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - xesmf>=0.8.10
  - pip
  - pip:
      - -e .[test]
