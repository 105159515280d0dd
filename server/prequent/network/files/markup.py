"""XML with line numbers, and without entities."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from prequent.errors import LimitExceeded, quoted
from prequent.network.files.syntax import decode, error

MAX_DEPTH = 200
MAX_DECLARED_ATTRIBUTES = 100
"""The parser walks a DTD's attributes at every element, so many of them take quadratic time."""

# Early JavaBayes wrote the declaration in capitals, which XML forbids.
_CAPITAL_DECLARATION = re.compile(rb"\A(?:\xef\xbb\xbf)?<\?XML [^>]*>")
# An editor that saves in another encoding leaves a declaration of UTF-8 as it is.
_TELLS_ENCODING = re.compile(rb"""(?i)<\?xml[^>]*encoding=["'](?!utf)|<\0|\0<""")


@dataclass
class Element:
    tag: str
    """In lower case, as are the names of the attributes."""
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return [child.text for child in self.all(*tags)]

    def one(self, tag: str) -> "Element":
        found = self.all(tag)
        if len(found) != 1:
            raise error(self.line, f"expected one <{tag}> here, but found {len(found):,}")
        return found[0]


class _TreeBuilder:
    def __init__(self, encoding: str | None) -> None:
        self.open = [Element("", {}, 1)]
        self.declared_attributes = 0
        self.parser = parser = expat.ParserCreate(encoding)
        parser.buffer_text = True
        parser.specified_attributes = True
        parser.StartElementHandler = self.start
        parser.EndElementHandler = lambda _: self.open.pop()
        parser.CharacterDataHandler = lambda text: self.open[-1].pieces.append(text)
        parser.AttlistDeclHandler = self.count_attribute
        # With no entity declared, none can be fetched or expanded. Expat opens no external DTD.
        parser.EntityDeclHandler = self.refuse_entity
        parser.SkippedEntityHandler = self.refuse_entity

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        line = self.parser.CurrentLineNumber
        if len(self.open) > MAX_DEPTH:
            raise error(line, f"elements are nested more than {MAX_DEPTH} deep", LimitExceeded)
        element = Element(tag.lower(), {key.lower(): attributes[key] for key in attributes}, line)
        self.open[-1].children.append(element)
        self.open.append(element)

    def count_attribute(self, *_: object) -> None:
        self.declared_attributes += 1
        if self.declared_attributes > MAX_DECLARED_ATTRIBUTES:
            problem = f"the DTD declares more than {MAX_DECLARED_ATTRIBUTES} attributes"
            raise error(self.parser.CurrentLineNumber, problem, LimitExceeded)

    def refuse_entity(self, name: str, *_: object) -> None:
        problem = f"the XML entity {quoted(name)} is not allowed; write its text in its place"
        raise error(self.parser.CurrentLineNumber, problem)


def parse_xml(content: bytes, root_tag: str, format_name: str) -> Element:
    """The root element."""
    encoding = None
    if not _TELLS_ENCODING.match(content):
        content, encoding = decode(content).encode(errors="surrogateescape"), "UTF-8"
    builder = _TreeBuilder(encoding)
    try:
        builder.parser.Parse(_CAPITAL_DECLARATION.sub(lambda it: it[0].lower(), content), True)
    except expat.ExpatError as failure:
        problem = f"it is not valid XML: {expat.ErrorString(failure.code)}"
        raise error(failure.lineno, problem) from None
    except (LookupError, ValueError):
        raise error(1, "the declared encoding cannot be read; save it as UTF-8") from None
    root = builder.open[0].children[0]
    if root.tag != root_tag:
        problem = f"{format_name} starts with <{root_tag}>, but this starts with {quoted(root.tag)}"
        raise error(root.line, problem)
    return root


def survives_as_text(name: str) -> bool:
    """XML has no control characters, and its readers trim and condense white space."""
    return name.isprintable() and name == " ".join(name.split())
