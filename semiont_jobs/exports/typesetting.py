"""Markdown to PDF, by Typst. The text reaches Typst as data, so no part of it can run as code."""

import json
from importlib import resources
from importlib.util import find_spec

from semiont_jobs.errors import DeterministicError, InputError
from semiont_jobs.wire import JsonObject


def check_typesetter() -> None:
    if find_spec("typst") is None:
        raise InputError(
            "writing a PDF needs Typst. Install this package with its `pdf` extra: pip install '.[pdf]'"
        )


def typeset(markdown: str, title: str) -> bytes:
    """Return the text as a PDF. The same text gives the same bytes."""
    import typst

    template = resources.files(__package__).joinpath("templates/document.typ").read_bytes()
    try:
        return bytes(
            typst.compile(template, sys_inputs={"title": title, "tree": json.dumps(_tree(markdown))})
        )
    except typst.TypstError as error:
        raise DeterministicError("the text could not be typeset as a PDF", detail=str(error)) from None


def plain_text(markdown: str) -> str:
    """Return the words that a stretch of Markdown comes out as."""

    def words(node: JsonObject) -> str:
        return str(node["text"]) + "".join(map(words, node["children"]))

    return words(_tree(markdown))


def _tree(markdown: str) -> JsonObject:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    def plain(node: SyntaxTreeNode, depth: int) -> JsonObject:
        text = "" if node.is_root or node.is_nested or node.children else node.content
        if node.type == "softbreak":
            text = " "
        elif depth == 0:
            text += "".join(one.content for one in node.walk(include_self=False) if one.type == "text")
        children = [plain(child, depth - 1) for child in node.children] if depth else []
        tag = "" if node.is_root else node.tag
        return {"type": node.type, "tag": tag, "text": text, "children": children}

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    # Typst stops at 80 nested calls, so emphasis deeper than this is flattened.
    return plain(SyntaxTreeNode(parser.parse(markdown)), 16)
