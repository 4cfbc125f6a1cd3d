"""What the XML formats share."""

from xml.etree.ElementTree import Element


def numbers_of(element: Element, *names: str) -> list[float]:
    """Reads numbers from an element's attributes, or from its children."""
    texts = [element.get(name) or element.findtext(name) for name in names]
    if None in texts:
        raise ValueError(f"a <{element.tag}> has no {names[texts.index(None)]}")
    return [float(str(text).replace(",", ".")) for text in texts]
