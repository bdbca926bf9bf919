title: fMRI Prediction Labs
author: the fMRI Prediction Labs contributors
copyright: "2027"

# Colab opens the labs from this GitHub repository. Left empty, it is the git remote.
repository:
  url: ""

execute:
  execute_notebooks: cache
  timeout: 300
  stderr_output: severe

html:
  extra_footer: >-
    <p>Text CC BY 4.0, code MIT. An independent rewrite of labs by Tor D. Wager and
    Martin A. Lindquist, who have not endorsed it.</p>

exclude_patterns: [".*", _ext, tests]

sphinx:
  recursive_update: true
  local_extensions:
    livebook: _ext
  config:
    # In full, to leave out the default ones that load scripts from other hosts.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinxcontrib.bibtex
      - livebook
    include_patterns: [chapters/*.md, labs/*.ipynb]
    bibtex_bibfiles: [chapters/references.bib]
    bibtex_reference_style: author_year
    autodoc_typehints: none
    html_context: { default_mode: auto }
    html_copy_source: false
    html_domain_indices: false
    html_extra_path: [_ext/serve.py]
    html_favicon: _ext/page/icon.svg
    html_theme_options:
      navbar_persistent: []
      pygments_dark_style: a11y-high-contrast-dark
      pygments_light_style: a11y-high-contrast-light
      # The theme's own button would offer a lab without its helper package.
      use_download_button: false
    html_use_index: false
    language: en
    # Sphinx 7 has this name for the settings of MathJax 4 too.
    mathjax3_config:
      loader:
        # Hidden MathML serves screen readers, without the menu and its speech worker.
        load: [input/tex, output/chtml, a11y/assistive-mml]
        paths: { fonts: "[mathjax]" }
      output: { displayOverflow: linebreak }
    mathjax_path: mathjax/startup.js
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    pygments_style: null
    templates_path: [_ext/page/theme]
    use_jupyterbook_latex: false
