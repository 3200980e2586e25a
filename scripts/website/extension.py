"""What the site adds to Sphinx: labels, the way to the other language, and its own search index."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder

from scripts.website import places, search_index
from scripts.website.labels import CHINESE_ATTRIBUTES, label
from scripts.website.transcripts import TranscriptLexer

_entries: list[dict[str, object]] = []


def setup(app: Sphinx) -> None:
    app.add_lexer("console", TranscriptLexer)
    app.connect("builder-inited", _leave_out_sphinxs_search)
    app.connect("html-page-context", _prepare_page)
    app.connect("build-finished", _finish)


def _language(app: Sphinx) -> str:
    return str(app.config.language[:2])


def _leave_out_sphinxs_search(app: Sphinx) -> None:
    assert isinstance(app.builder, StandaloneHTMLBuilder)
    app.builder.search = False


def _prepare_page(
    app: Sphinx, name: str, _template: str, context: dict[str, Any], document: nodes.document | None
) -> None:
    language = _language(app)
    page = places.FOLDERS[language] + name
    context["gettext"] = lambda english: label(english, language)
    context["is_chinese"] = language == "zh"
    context["twin"] = places.address(f"{places.twin_of(page)}.html", page)
    context["in_site"] = lambda target: places.address(target, page)
    if document is not None:
        _entries.append(search_index.entry_of(name, document))


def _finish(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    Path(app.outdir, "searchindex.js").write_text(search_index.index_script(_entries), encoding="utf-8")
    for file in Path(app.outdir).glob("*.html") if _language(app) == "zh" else ():
        text = file.read_text(encoding="utf-8")
        for english, chinese in CHINESE_ATTRIBUTES.items():
            text = text.replace(f'="{english}"', f'="{chinese}"')
        file.write_text(text, encoding="utf-8")
