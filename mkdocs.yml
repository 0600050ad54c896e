site_name: gbald
site_description: Fast kernels that choose the rows of a large data set that are worth paying for
# Pages are plain files, so the built site can be read without a server.
use_directory_urls: false
exclude_docs: _site/
watch: [README.md, examples, python/gbald]

# The hook adds index.md, the pages under api/, and one for each linked file outside docs/.
hooks: [docs/_site/pages.py]

nav:
  - Home: index.md
  - Kernels and picks:
      - kernels.md
      - python.md
      - budgets.md
      - tutorial-curate.md
      - finding.md
      - best-values.md
      - command-line.md
      - large-pools.md
      - gpu.md
      - deep-learning.md
      - integrations.md
  - Labelling:
      - tutorial-text.md
      - tutorial-images.md
      - campaigns.md
      - labelling-page.md
      - label-studio.md
      - trust.md
      - checking-guesses.md
      - model.md
  - Measurements:
      - performance.md
      - choosing-a-strategy.md
      - experiments.md
      - datasets.md
      - reproduction.md
      - departures.md
  - Reference:
      - strategies.md
      - input-files.md
      - upgrading.md
      - architecture.md
  - API reference: []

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
