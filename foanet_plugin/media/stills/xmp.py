"""XMP. A packet is copied untouched unless it speaks of something that a result no longer has."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from foanet_plugin.media.stills.metadata import CLIP, DEPTH_MAP, GAIN_MAP

_GOOGLE, _ADOBE = "http://ns.google.com/photos/", "http://ns.adobe.com/"
_RDF, _DC = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://purl.org/dc/elements/1.1/"
_REGIONS = "the marked regions of a turned picture"


class Properties(NamedTuple):
    """Those whose namespace and name begin so, and what to tell the user when they go."""

    namespace: str
    name: str = ""
    loss: str = ""


#: They hold or point to other pictures, sound or video.
ATTACHED = (
    Properties(_GOOGLE + "1.0/camera/", "MicroVideo", CLIP),
    Properties(_GOOGLE + "1.0/camera/", "MotionPhoto", CLIP),
    Properties(_GOOGLE + "1.0/container/"),
    Properties(_GOOGLE + "1.0/depthmap/", loss=DEPTH_MAP),
    Properties(_GOOGLE + "dd/1.0/", loss=DEPTH_MAP),
    Properties(_GOOGLE + "1.0/image/", loss="a picture inside the XMP"),
    Properties(_GOOGLE + "1.0/audio/", loss="a sound clip"),
    Properties(_ADOBE + "hdr-gain-map/", loss=GAIN_MAP),
    Properties("http://ns.apple.com/HDRGainMap/", loss=GAIN_MAP),
    Properties(_ADOBE + "xap/1.0/", "Thumbnails"),
)
#: They measure the picture as it was stored.
POSITIONAL = (
    Properties(_ADOBE + "tiff/1.0/", "ImageWidth"),
    Properties(_ADOBE + "tiff/1.0/", "ImageLength"),
    Properties(_ADOBE + "exif/1.0/", "Pixel"),
    Properties("http://www.metadataworkinggroup.com/schemas/regions/", "Regions", _REGIONS),
    Properties("http://ns.microsoft.com/photo/1.2/", "RegionInfo", _REGIONS),
    Properties("http://iptc.org/std/Iptc4xmpExt/", "ImageRegion", _REGIONS),
)
ORIENTATION = Properties(_ADOBE + "tiff/1.0/", "Orientation")
EXTENSION = Properties(_ADOBE + "xmp/note/", "HasExtendedXMP")
RAW_SETTINGS = Properties(_ADOBE + "camera-raw-settings/", loss="a raw editor's settings")

#: The namespace, name and kind of list that stand for each of PNG's keywords.
KEYWORDS = {
    "Title": (_DC, "dc:title", "Alt"),
    "Description": (_DC, "dc:description", "Alt"),
    "Author": (_DC, "dc:creator", "Seq"),
    "Copyright": (_DC, "dc:rights", "Alt"),
    "Comment": (_ADOBE + "exif/1.0/", "exif:UserComment", "Alt"),
}
_EMPTY = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    f'<rdf:RDF xmlns:rdf="{_RDF}"/></x:xmpmeta><?xpacket end="w"?>'
).encode()


def mentioned(packet: bytes, wanted: Sequence[Properties]) -> list[Properties]:
    """Those that the packet may have, found without parsing it."""
    return [p for p in wanted if p.namespace.encode() in packet and p.name.encode() in packet]


def without(packet: bytes, stale: Sequence[Properties]) -> tuple[bytes, list[str]]:
    """The packet less these properties, and the losses to name."""
    if not (stale := mentioned(packet, stale)):
        return packet, []
    if (document := _parse(packet)) is None:
        return b"", ["damaged XMP"]
    lost = []
    for element, node in list(_nodes(document)):
        for namespace, name, loss in stale:
            declares = not name and node.prefix == "xmlns" and node.value.startswith(namespace)
            is_one = (node.namespaceURI or "").startswith(namespace)
            if declares or (is_one and node.localName.startswith(name)):
                is_attribute = node.nodeType == node.ATTRIBUTE_NODE
                (element.removeAttributeNode if is_attribute else element.removeChild)(node)
                lost += [loss] if loss and not declares else []
                break
    return _serialise(document), lost


def with_texts(packet: bytes, texts: dict[str, str]) -> tuple[bytes, list[str]]:
    """The packet with a format's own text added where it has none, and the losses to name."""
    from xml.sax.saxutils import escape

    document = _parse(packet or _EMPTY)
    roots = document.getElementsByTagNameNS(_RDF, "RDF") if document else []
    lost = []
    for keyword, text in texts.items():
        namespace, name, kind = KEYWORDS.get(keyword, ("", "", ""))
        language = ' xml:lang="x-default"' if kind == "Alt" else ""
        addition = _parse(
            f'<rdf:Description xmlns:rdf="{_RDF}" rdf:about="" '
            f'xmlns:{name.partition(":")[0]}="{namespace}"><{name}><rdf:{kind}>'
            f"<rdf:li{language}>{escape(text)}</rdf:li>"
            f"</rdf:{kind}></{name}></rdf:Description>".encode()
        )
        if name and roots and addition and name.encode() not in packet:
            roots[0].appendChild(addition.documentElement)
        elif escape(text).encode() not in packet:
            lost.append("some text fields")
    return _serialise(document) if roots and roots[0].hasChildNodes() else packet, lost


def _nodes(document: Any) -> Iterator[tuple[Any, Any]]:
    """Every element and attribute, after the node that holds it."""
    for element in document.getElementsByTagName("*"):
        yield element.parentNode, element
        yield from ((element, attribute) for attribute in element.attributes.values())


def _parse(packet: bytes) -> Any:
    from xml.dom import minidom
    from xml.parsers.expat import ExpatError

    try:
        return minidom.parseString(packet.strip(b"\0 \r\n"))
    except ExpatError:
        return None


def _serialise(document: Any) -> bytes:
    return "".join(node.toxml() for node in document.childNodes).encode()
