"""What a retriever returns, and how it enters a prompt."""

import html
from typing import Any, NamedTuple

from tailspan_gateway.edge.prompts import starts_turn
from tailspan_gateway.protocols.protocol import Json, Protocol, mapping, string
from tailspan_gateway.side_calls import BadReplyError


class Document(NamedTuple):
    text: str
    id: str | None
    source: str | None
    score: float | None


def best_documents(reply: Any, top_k: int) -> list[Document]:
    """By score if all have one, else in the order given. A repeated id or text counts once."""
    items = mapping(reply).get("documents")
    if not isinstance(items, list):
        raise BadReplyError('a reply without a "documents" list')
    documents = [_document(item) for item in items]
    if all(document.score is not None for document in documents):
        documents.sort(key=lambda document: -(document.score or 0))
    best: dict[str, Document] = {}
    for document in documents:
        words = " ".join(document.text.casefold().split())
        if words and not (document.id and any(document.id == other.id for other in best.values())):
            best.setdefault(words, document)
        if len(best) == top_k:
            break
    return list(best.values())


def as_context(documents: list[Document]) -> str:
    parts = []
    for document in documents:
        source = f' source="{html.escape(document.source)}"' if document.source else ""
        text = document.text.replace("</document", "&lt;/document")
        parts.append(f"<document{source}>\n{text}\n</document>\n")
    return f"<documents>\n{''.join(parts)}</documents>\n\n" if parts else ""


def with_context(protocol: Protocol, body: Json, context: str) -> Json:
    """A copy whose last user turn opens with `context`. All before it stays as the provider has cached it."""
    turns = body[protocol.turns_key]
    if isinstance(turns, str):
        return body | {protocol.turns_key: context + turns}
    turns = list(turns)
    for place in reversed(range(len(turns))):
        if starts_turn(turns[place]) and isinstance(content := turns[place].get("content"), str | list):
            block = {"type": "input_text" if protocol.name == "responses" else "text", "text": context}
            longer = context + content if isinstance(content, str) else [block, *content]
            turns[place] = turns[place] | {"content": longer}
            break
    return body | {protocol.turns_key: turns}


def _document(item: Any) -> Document:
    fields = {"text": item} if isinstance(item, str) else mapping(item)
    if not isinstance(fields.get("text"), str):
        raise BadReplyError('a document without "text"')
    name, score = fields.get("id"), fields.get("score")
    return Document(
        fields["text"],
        None if name is None else str(name),
        string(fields.get("source")),
        score if isinstance(score, int | float) else None,
    )
