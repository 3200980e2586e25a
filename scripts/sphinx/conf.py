"""Sphinx's settings for `make site`."""

import logging

project = "minitorch-tracer"
extensions = ["myst_parser", "sphinx_copybutton"]
exclude_patterns = ["_extra"]

# Read Markdown as a git host does.
myst_heading_anchors = 6
smartquotes = False
highlight_language = "text"
suppress_warnings = ["misc.highlighting_failure"]  # Mermaid, and excerpts that are not whole programs

html_theme = "furo"
html_title = project
html_static_path = ["static"]
html_css_files = ["course.css"]
html_js_files = ["search_words.js"]
html_copy_source = False
html_show_copyright = False
html_search_language = "zh"  # it indexes English words too

# Of a transcript, the button copies only the command.
copybutton_prompt_text = "$ "

# jieba, which splits Chinese into words, announces each step of loading its dictionary.
logging.getLogger("jieba").addFilter(lambda record: record.levelno > logging.DEBUG)
