site_name: hmmseg
site_description: A trainable Chinese word segmenter, built on a hidden Markov model
use_directory_urls: false # so that site/index.html also works without a server
exclude_docs: |
  *.py
  __pycache__/
hooks:
  - docs/mkdocs_hooks.py
watch:
  - segmenter

theme:
  name: material
  font: false # system fonts, so that the site requests nothing from other hosts
  features:
    - navigation.sections
    - navigation.footer

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # Read each kernel's .py source instead of importing its compiled extension.
            allow_inspection: false
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Guide:
      - commands.md
      - library.md
      - rules.md
      - files.md
      - documents.md
      - tags.md
      - keywords.md
      - adaptation.md
      - training.md
  - Using it with other software:
      - jieba.md
      - integrations.md
      - spark.md
      - deployment.md
  - Reference:
      - glossary.md
      - reference/commands.md
      - reference/segmenter.md
      - reference/jieba.md
      - reference/integrations.md
      - model-format.md
      - mathematics.md
  - Measurements:
      - accuracy.md
      - benchmarks.md
  - Project:
      - internals.md
      # docs/mkdocs_hooks.py adds these from outside docs/.
      - project/models.md
      - project/corpora.md
      - project/contributing.md
      - project/changelog.md
