site_name: xocean_ml
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/hooks.py]
extra_css: [style.css]
exclude_docs: |
  *.py
  __pycache__/
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Getting started: [index.md, tutorial.md, other-tools.md, limits.md]
  - Gallery:
      - Overview: gallery/index.md
      - gallery/dms.md
      - gallery/barium.md
      - your-tracer.md
      - gallery/cruise.md
      - gallery/argo.md
      - gallery/model-output.md
      - gallery/trend.md
      - gallery/dataset-plots.md
      - gallery/model-plots.md
  - Inputs: [observations.md, grids.md, quantities.md, aligning.md, chaining.md]
  - Learning: [models.md, samples.md, uncertainty.md, change.md]
  - Results: [regions.md, density.md, gases.md, chemistry.md]
  - Outputs: [plots.md, archive.md, recipes.md, clusters.md]
  - Papers: [papers/wang2020.md, papers/mcnabb2022.md, papers/mete2023.md, papers/figures.md]
  - Reference:
      - reference.md
      - rules/observations.md
      - rules/grids.md
      - rules/quantities.md
      - rules/aligning.md
      - rules/chaining.md
      - rules/models.md
      - rules/samples.md
      - rules/uncertainty.md
      - "Rules: years and trends": rules/change.md
      - rules/regions.md
      - rules/density.md
      - rules/gases.md
      - rules/chemistry.md
      - rules/plots.md
      - rules/archive.md
      - rules/recipes.md
      - performance.md
      - extending.md
