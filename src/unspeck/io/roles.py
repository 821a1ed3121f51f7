"""What a dataset's name says, by convention, of what it holds."""

import re

from unspeck.io.image import Role

_UNCERTAINTY = re.compile(
    r"(I|INV)?VAR(IANCE)?|ERR(OR)?S?|SIG(MA)?|STD(DEV)?|UNC(ERT(AINTY)?)?|RMS|NOISE|STAT|W(HT|GT|EIGHTS?|MAP)"
)
_QUALITY = re.compile(r"(PIXEL|GROUP)?DQ|QUAL(ITY)?|(BIT)?MASK|MSK|BPM|BADPIX|FLAGS?|CTX|CON(TEXT)?")


def role_named(name: str) -> Role:
    words = re.findall("[A-Z]+", name.upper())
    if any(_UNCERTAINTY.fullmatch(word) for word in words):
        return "uncertainty"
    return "quality" if any(_QUALITY.fullmatch(word) for word in words) else "image"
