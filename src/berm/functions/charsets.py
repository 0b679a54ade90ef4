"""Text in encodings other than UTF-8, by their IANA names."""

import codecs
from functools import cache

from berm.functions.declare import QuotingError, builtin
from berm.functions.encodings import from_base64, to_base64
from berm.values import STRING, Value, quote

# Python's codec for each encoding that the peers have, with the names under which IANA registers it.
_NAMES = {
    "utf-8": "utf-8 csutf8",
    "utf-16": "utf-16 csutf16",
    "utf-16be": "utf-16be csutf16be",
    "utf-16le": "utf-16le csutf16le",
    "ascii": "us-ascii us iso-ir-6 ansi_x3.4-1968 ansi_x3.4-1986 iso_646.irv:1991 iso646-us ibm367 cp367 csascii",
    "iso-8859-1": "iso_8859-1:1987 iso-ir-100 latin1 l1 ibm819 cp819 csisolatin1",
    "iso-8859-2": "iso_8859-2:1987 iso-ir-101 latin2 l2 csisolatin2",
    "iso-8859-3": "iso_8859-3:1988 iso-ir-109 latin3 l3 csisolatin3",
    "iso-8859-4": "iso_8859-4:1988 iso-ir-110 latin4 l4 csisolatin4",
    "iso-8859-5": "iso_8859-5:1988 iso-ir-144 cyrillic csisolatincyrillic",
    "iso-8859-6": "iso_8859-6:1987 iso-ir-127 ecma-114 asmo-708 arabic csisolatinarabic iso-8859-6-e iso-8859-6-i",
    "iso-8859-7": "iso_8859-7:1987 iso-ir-126 elot_928 ecma-118 greek greek8 csisolatingreek",
    "iso-8859-8": "iso_8859-8:1988 iso-ir-138 hebrew csisolatinhebrew iso-8859-8-e iso-8859-8-i",
    "iso-8859-9": "iso_8859-9:1989 iso-ir-148 latin5 l5 csisolatin5",
    "iso-8859-10": "iso_8859-10:1992 iso-ir-157 latin6 l6 csisolatin6",
    "iso-8859-13": "csiso885913",
    "iso-8859-14": "iso_8859-14:1998 iso-ir-199 latin8 l8 iso-celtic csiso885914",
    "iso-8859-15": "latin-9 csiso885915",
    "iso-8859-16": "iso_8859-16:2001 iso-ir-226 latin10 l10 csiso885916",
    **{f"cp{page}": f"windows-{page} cswindows{page}" for page in (874, *range(1250, 1259))},
    **{f"cp{page}": f"ibm{page} cp{page} {page} csibm{page}" for page in (855, 860, 863, 865, 866)},
    "cp437": "ibm437 cp437 437 cspc8codepage437",
    "cp850": "ibm850 cp850 850 cspc850multilingual",
    "cp852": "ibm852 cp852 852 cspcp852",
    "cp858": "ibm00858 ccsid00858 cp00858 csibm00858 pc-multilingual-850+euro",
    "cp862": "ibm862 cp862 862 cspc862latinhebrew",
    "cp037": "ibm037 cp037 csibm037 ebcdic-cp-us ebcdic-cp-ca ebcdic-cp-wt ebcdic-cp-nl",
    "cp1047": "ibm1047 ibm-1047 csibm1047",
    "cp1140": "ibm01140 ccsid01140 cp01140 csibm01140 ebcdic-us-37+euro",
    "koi8-r": "koi8-r cskoi8r",
    "koi8-u": "koi8-u cskoi8u",
    "mac-roman": "macintosh mac csmacintosh",
    "cp932": "shift_jis ms_kanji csshiftjis",
    "euc-jp": "euc-jp cseucpkdfmtjapanese extended_unix_code_packed_format_for_japanese",
    "iso2022-jp-ext": "iso-2022-jp csiso2022jp",
    "cp949": "euc-kr cseuckr",
    "gbk": "gbk cp936 ms936 windows-936 csgbk",
    "gb18030": "gb18030 csgb18030",
    "hz": "hz-gb-2312",
    "big5hkscs": "big5 csbig5",
}
_CODECS = {name: codec for codec, names in _NAMES.items() for name in names.split()}
_CODECS |= {codec: codec for codec in _NAMES if "8859" in codec}
_CODECS |= {f"iso_8859-{part}": f"iso-8859-{part}" for part in (*range(1, 10), 14, 15, 16)}


def _codec(name: str) -> str:
    if not (codec := _CODECS.get(name.strip().lower())):
        raise QuotingError("{} is not a supported IANA encoding name or alias", quote(name), argument=1)
    return codec


_NO_C1 = dict.fromkeys(range(0x80, 0xA0), "\ufffd")
# Where the peers' one-byte encodings differ from Python's: the codec to start from, and the bytes to change.
_AMENDED = {
    **{codec: (codec, _NO_C1) for codec in _NAMES if "8859" in codec and codec not in ("iso-8859-1", "iso-8859-9")},
    "cp1047": ("cp037", {0x5F: "^", 0xAD: "[", 0xB0: "\xac", 0xBA: "\xdd", 0xBB: "\xa8", 0xBD: "]"}),
    "cp1255": ("cp1255", {0xCA: "\u05ba"}),
    "koi8-u": ("koi8-u", {0xAE: "\u045e", 0xBE: "\u040e"}),
}


@cache
def _characters(codec: str) -> dict[int, str]:
    base, changes = _AMENDED[codec]
    table = dict(enumerate(bytes(range(256)).decode(base, "replace"))) | changes
    return {byte: character for byte, character in table.items() if character != "\ufffd"}


def _encode(string: str, codec: str) -> bytes:
    if codec in _AMENDED:
        table = {ord(character): byte for byte, character in _characters(codec).items()}
        return codecs.charmap_encode(string, "strict", table)[0]
    if codec == "utf-16":
        return codecs.BOM_UTF16_BE + string.encode("utf-16be")
    # The peers do not shift back to ASCII at the end of HZ.
    return string.encode(codec).removesuffix(b"~}" if codec == "hz" and not string[-1:].isascii() else b"")


def _decode(data: bytes, codec: str) -> str:
    if codec in _AMENDED:
        return "".join(_characters(codec).get(byte, "\ufffd") for byte in data)
    has_order = data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    return data.decode("utf-16be" if codec == "utf-16" and not has_order else codec, "replace")


@builtin(STRING, string=STRING, encoding=STRING)
def textencodebase64(string: str, name: str) -> Value:
    try:
        return to_base64(_encode(string, _codec(name)))
    except UnicodeError:
        message = "the given string contains characters that cannot be represented in {}"
        raise QuotingError(message, name, argument=0) from None


@builtin(STRING, source=STRING, encoding=STRING)
def textdecodebase64(encoded: str, name: str) -> Value:
    if "\ufffd" in (string := _decode(from_base64(encoded, 0), _codec(name))):
        raise QuotingError("the given string contains symbols that are not defined for {}", name, argument=0)
    return string
