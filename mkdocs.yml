# The manual as a site: pip install -e ".[docs]", then mkdocs build or mkdocs serve.
site_name: ShapeCorrespondence
site_dir: build/site
strict: true
exclude_docs: tools/
hooks: [docs/tools/hooks.py]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  logo: images/icon.png
  favicon: images/icon.png
  palette:
    primary: white
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]

# Plain .html pages, so that the built folder can be read from a disk.
use_directory_urls: false

markdown_extensions:
  - toc:
      permalink: true
      toc_depth: 3
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_attribute_values: false
            show_overloads: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            docstring_options:
              warn_missing_types: false
            filters: ["!^_"]

nav:
  - Start:
      - Overview: index.md
      - first-result.md
      - other-tools.md
      - coming-from.md
  - Tutorials:
      - Surfaces: tutorial-surfaces.md
      - Contours: tutorial-contours.md
      - From files to a paper: tutorial-paper.md
  - Guides:
      - slicer-placing.md
      - correcting.md
      - sides.md
      - broken.md
      - curves.md
      - structures.md
      - measurements.md
      - landmarks-alone.md
      - statistics.md
      - analyses.md
      - new-subjects.md
      - figures.md
      - exporting.md
      - large-studies.md
      - python.md
  - Reference:
      - studies.md
      - command-line.md
      - slicer.md
      - report.md
      - quality-flags.md
      - api.md
      - glossary.md
  - Methods:
      - methods-matching.md
      - methods-contours.md
      - methods-surfaces.md
      - methods-statistics.md
      - benchmarks.md
  - Project:
      - changelog.md
      - contributing.md
