"""Writing out, as ordinary text, what a Word file says through structure alone.

The reader gives only the characters: "ab" for the fraction a/b, and "5 mg" for 5 µg in the Symbol font.
"""

from lxml import etree

from app.documents.package import Element, attribute, local_name

_SYMBOL_FONT = str.maketrans(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ£¥¬®³´¸¹»Öå·",
    "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤∞←→≥×÷≠≈√∑•",
)
_WINGDINGS = str.maketrans("¨oqûüýþàJL", "☐☐☐✗✓☒☑→☺☹")
_NOTE_PREFIXES = {"footnote": "note", "endnote": "endnote"}


def spell_out(root: Element) -> None:
    for symbol in list(root.iter("{*}sym")):
        character = chr(int(attribute(symbol, "char", "20"), 16))
        _turn_into_text(symbol, _translated(character, attribute(symbol, "font")))
    for font in root.iterfind(".//{*}r/{*}rPr/{*}rFonts"):
        if attribute(font, "ascii") == "Symbol":
            for text in font.iterfind("../../{*}t"):
                text.text = _translated(text.text or "", "Symbol")
    for kind, prefix in _NOTE_PREFIXES.items():
        for reference in list(root.iter(f"{{*}}{kind}Reference")):
            reference.addprevious(_text(reference, f"[{prefix} {attribute(reference, 'id')}]"))
        for note in root.iterchildren(f"{{*}}{kind}"):
            if (first := note.find(".//{*}t")) is not None:
                first.text = f"[{prefix} {attribute(note, 'id')}] {(first.text or '').lstrip()}"
    for equation in list(root.iter("{*}oMath")):
        run = etree.Element(_sibling_tag(equation, "r"))
        run.append(_text(equation, _linear(equation)))
        equation[:] = [run]


def _translated(text: str, font: str) -> str:
    """Word stores a symbol font's characters either as they are or moved up to U+F000."""
    plain = text.translate({0xF000 + code: code for code in range(0x20, 0x100)})
    return plain.translate({"Symbol": _SYMBOL_FONT, "Wingdings": _WINGDINGS}.get(font, {}))


def _linear(element: Element) -> str:
    """An equation as it would be typed on one line."""

    def part(name: str) -> str:
        return "".join(map(_linear, element.iterchildren(f"{{*}}{name}")))

    def setting(name: str, default: str) -> str:
        return attribute(element.find(f"*/{{*}}{name}"), "val", default)

    match local_name(element):
        case "t":
            return element.text or ""
        case "del" | "moveFrom":
            return ""
        case "f":
            return f"{_grouped(part('num'))}/{_grouped(part('den'))}"
        case "limUpp":
            return f"{part('e')}^{part('lim').removeprefix('_')}"
        case "sup" | "sub" | "lim" as name:
            script = "".join(map(_linear, element))
            return script and ("^" if name == "sup" else "_") + _grouped(script)
        case "rad":
            return f"({part('e')})^(1/{_grouped(part('deg'))})" if part("deg") else f"√({part('e')})"
        case "nary":
            return f"{setting('chr', '∫')}{part('sub')}{part('sup')} {part('e')}"
        case "d":
            inner = setting("sepChr", "|").join(map(_linear, element.iterchildren("{*}e")))
            return setting("begChr", "(") + inner + setting("endChr", ")")
        case "acc":
            return part("e") + setting("chr", "\N{COMBINING CIRCUMFLEX ACCENT}")
        case "bar":
            return f"bar({part('e')})"
        case "func":
            return f"{part('fName')} {part('e')}"
        case "m" | "eqArr" | "mr" as name:
            entries = element.iterchildren("{*}mr", "{*}e")
            return (", " if name == "mr" else "; ").join(map(_linear, entries))
    return "".join(map(_linear, element))


def _grouped(term: str) -> str:
    return term if len(term) == 1 or term.isdecimal() else f"({term})"


def _turn_into_text(element: Element, text: str) -> None:
    element.tag = _sibling_tag(element, "t")
    element.attrib.clear()
    element.text = text if text.isprintable() else " "


def _text(neighbour: Element, text: str) -> Element:
    element = etree.Element(_sibling_tag(neighbour, "t"))
    element.text = text
    return element


def _sibling_tag(element: Element, name: str) -> str:
    """The tag of that name in the element's own namespace."""
    return etree.QName(etree.QName(element).namespace, name).text
