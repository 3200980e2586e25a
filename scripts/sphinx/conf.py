"""Sphinx's settings for `make site`."""

import re

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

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
html_show_search_summary = False  # a summary is fetched, which browsers refuse to do from a file

# Of a transcript, the button copies only the command.
copybutton_prompt_text = "$ "


class SearchBothLanguages(SearchEnglish):
    """Chinese has no spaces, so it is indexed by pairs of characters. So is a query, in static/."""

    def split(self, input: str) -> list[str]:
        return re.findall(r"[^\W一-鿿]+", input) + re.findall(r"(?=([一-鿿]{2}))", input)


def setup(app: Sphinx) -> None:
    app.add_search_language(SearchBothLanguages)
