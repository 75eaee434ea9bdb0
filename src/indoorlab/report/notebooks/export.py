"""Export of an executed notebook as one HTML file. nbconvert's would load remote scripts."""

import re

from markdown_it import MarkdownIt
from markupsafe import Markup
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from indoorlab.report.notebooks.sources import NotebookSource
from indoorlab.report.templating import render_template

_EXHIBIT_KEY_PATTERN = re.compile(r"""report\.show_exhibit\(\s*["']([\w-]+)["']""")
_TITLE_PATTERN = re.compile(r"(?s)<h1>(.*?)</h1>")


def render_notebook_html(document: NotebookNode, source: NotebookSource, report_url: str) -> str:
    """Render `document`, with a link to `report_url`. A cell's anchor is its exhibit's key."""
    markdown_parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    lexer, formatter = PythonLexer(), HtmlFormatter(nowrap=True)
    blocks: list[Markup] = []
    previous_cell_type = ""
    for cell in document.cells:
        if cell.cell_type == "markdown":
            blocks.append(Markup(markdown_parser.render(cell.source)))
        elif cell.cell_type == "code":
            if match := _EXHIBIT_KEY_PATTERN.search(cell.source):
                # The anchor precedes the heading that introduces the cell, if there is one.
                index = len(blocks) - (previous_cell_type == "markdown")
                blocks.insert(index, Markup('<span id="{}"></span>').format(match[1]))
            code = Markup(highlight(cell.source, lexer, formatter))
            blocks.append(
                Markup('<pre class="source" tabindex="0"><code>{}</code></pre>').format(code)
            )
            blocks += map(_render_output, cell.outputs)
        previous_cell_type = cell.cell_type
    title_match = _TITLE_PATTERN.search("".join(blocks))
    return render_template(
        "notebook.html",
        title=Markup(title_match[1]).striptags() if title_match else source.name,
        blocks=blocks,
        source=source,
        report_url=report_url,
    )


def _render_output(output: NotebookNode) -> Markup:
    data = output.get("data", {})
    if "text/html" in data:
        return Markup('<div class="output">{}</div>').format(Markup(data["text/html"]))
    if "image/png" in data:
        return Markup('<img src="data:image/png;base64,{}" alt="A figure">').format(
            data["image/png"]
        )
    return Markup('<pre class="output">{}</pre>').format(
        data.get("text/plain", output.get("text", ""))
    )
