"""The number of a list's item, in digits, letters or Roman numerals."""

from string import ascii_lowercase

_ROMAN = {1000: "m", 900: "cm", 500: "d", 400: "cd", 100: "c", 90: "xc", 50: "l", 40: "xl"}
_ROMAN |= {10: "x", 9: "ix", 5: "v", 4: "iv", 1: "i"}


def numeral(number: int, format: str) -> str:
    """The formats have Word's names, such as "lowerLetter". One that is unknown gives digits."""
    if format.endswith("Letter") and 0 < number < 1000:
        rounds, index = divmod(number - 1, len(ascii_lowercase))
        text = ascii_lowercase[index] * (rounds + 1)
    elif format.endswith("Roman") and 0 < number < 4000:
        text = ""
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    else:
        text = {"none": "", "decimalZero": f"{number:02}"}.get(format, str(number))
    return text.upper() if format.startswith("upper") else text
