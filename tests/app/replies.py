"""Generated Markdown and LaTeX, sound and broken, in which every word is a different number."""

import random
import re

_INLINE = [
    *["W", "W W", "W. W", "**W**", "*W*", "~~W~~", "`W | W`", "中W文", "שלום W", "W<br>W", "<b W>", "$5 W"],
    *["[W](https://a.example)", "[W](W)", '[W](https://a.example "W")', "![W](https://a.example)"],
    *["https://a.example/W", "$W^2$", "$ W + W $", r"\(W|W\)", "$$W$$", r"$\frac{W}{\text{W}}$"],
]
_STRAY = [*"*_`[]()|$\\<>#~!", "**", "$$", "\\[", "\\]", "\\(", "```", "\t", "\n", "\n\n", "\n    ", "\n- "]
_LATEX = [
    *["W", "F + F", "F\n- F", r"\frac{F}{F}", r"\sqrt[W]{F}", "{F}^{F}", "x_{F}", r"\left( F \right)"],
    *[r"\text{W 字}", r"\begin{cases} F & F \\[4pt] F \end{cases}", r"\binom{F}{F}", r"\unknown{F}", "F % W"],
    *[r"\overbrace{F}^{F}", r"F \tag{W}", r"\begin{aligned} F &= F \\ F \end{aligned}", "{F", r"F \over F"],
]
# Each is repeated into a text that is far longer than one piece.
FLOODS = [
    *["W ", "W\n", "*W* ", "[W ", "`W` ", "$W^2$ ", "> ", "- ", "> W\n", "- W\n", "  - W\n", "W|", "|W|W|\n"],
    *["\n", " ", "$$\n", "\\[\nW\n", "\\(W ", "**", "W_", "https://a.example/W ", "1. 1. 1. W\n", "```\nW\n"],
]
OPENINGS = ["", "```c\n", "    ", "# ", "- a\n", "> > a\n", "|a|b|\n|-|-|\n", "$$\n", "- > ```\n  > "]


def words_in(text):
    return re.findall(r"w\d+w", text)


class Writer:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self._count = 0

    def reply(self, blocks=6):
        return self.numbered("\n\n".join(self._block(3) for _ in range(blocks)))

    def formula(self):
        return self.numbered(self._latex(3))

    def numbered(self, text):
        return re.sub("W", lambda _: self._word(), text)

    def _word(self):
        self._count += 1
        return f"w{self._count}w"

    def _latex(self, depth):
        return re.sub("F", lambda _: self._latex(depth - 1), self.dice.choice(_LATEX)) if depth else "W"

    def _line(self):
        kinds = self.dice.choices([_INLINE, _STRAY], [6, 1], k=self.dice.randint(1, 6))
        return self.dice.choice(["", " "]).join(map(self.dice.choice, kinds))

    def _lines(self, most, make):
        return "\n".join(make() for _ in range(self.dice.randint(1, most)))

    def _row(self):
        return "| " + " | ".join(self._line() for _ in range(self.dice.randint(1, 3))) + " |"

    def _block(self, depth):
        dice = self.dice
        match dice.randrange(9 if depth else 6):
            case 0:
                return dice.choice(["## ", "[W]: ", "    ", "---\n"]) + self._line()
            case 1:
                return f"```c W\n{self._lines(6, self._line)}" + dice.choice(["\n```"] * 5 + [""])
            case 2:
                return f"| W | W |\n|:-|-:|\n{self._lines(dice.choice([3, 3, 25]), self._row)}"
            case 3:
                opener, closer = dice.choice(
                    [("$$", "$$"), ("\\[", "\\]"), (r"\begin{align}", r"\end{align}")]
                )
                return dice.choice(["\n", " "]).join([opener, self._latex(2), closer])
            case 4 | 5:
                return self._lines(3, self._line)
            case 6:
                return re.sub("(?m)^", "> " * dice.choice([1, 1, 2, 40]), self._block(depth - 1))
            case 7:
                return "\n".join(f"{'  ' * level}- W" for level in range(dice.choice([3, 25])))
        marker = dice.choice(["- ", "12. ", "* [x] "])
        indent = "\n" + " " * (marker.index(" ") + 1)
        return self._lines(
            3, lambda: marker + self._lines(2, lambda: self._block(depth - 1)).replace("\n", indent)
        )
