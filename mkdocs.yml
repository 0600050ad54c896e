site_name: gbald
site_description: Choose which rows of a large unlabelled pool to label
# Pages are plain files, so the built site can be read without a server.
use_directory_urls: false
exclude_docs: _site/
watch: [README.md, examples, python/gbald]

# The hook adds index.md, the pages under api/, and one for each linked file outside docs/.
hooks: [docs/_site/pages.py]

nav:
  - Home: index.md
  - Tutorials:
      - tutorial-text.md
      - tutorial-images.md
  - Tasks:
      - Pick rows:
          - python.md
          - kernels.md
          - command-line.md
          - deep-learning.md
          - large-pools.md
          - integrations.md
      - Label with a team:
          - campaigns.md
          - labelling-page.md
          - label-studio.md
          - trust.md
      - checking-guesses.md
      - finding.md
      - best-values.md
      - model.md
      - gpu.md
      - Rerun the papers:
          - experiments.md
          - datasets.md
  - Reference:
      - strategies.md
      - input-files.md
      - departures.md
      - upgrading.md
      - architecture.md
  - API reference: []
  - Measurements:
      - choosing-a-strategy.md
      - performance.md
      - reproduction.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette: { primary: blue grey, accent: deep orange }
extra_css: [site.css]

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [docs/_site/docstrings.py]
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
              returns_multiple_items: false
              returns_named_value: false
            docstring_section_style: list
            filters: ["!^_"]
            members_order: __all__
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_root_toc_entry: false
            show_symbol_type_heading: true
            show_source: false
            show_bases: false
            line_length: 88
