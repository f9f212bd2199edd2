"""Ways of coming back to a conversation. A client has `ask`, `revisit` and `restart`."""

import random
from dataclasses import dataclass

NAMES = ("branches", "edit", "restart", "side", "rotate")
WORDS = """river stone market winter engine letter garden signal bridge window paper forest train harbor
copper morning village number season island carries holds follows opens repairs counts finds crosses
old quiet green narrow heavy bright""".split()  # noqa: SIM905
REPLY_TOKENS = 16


@dataclass
class Answer:
    text: str
    first_token_ms: float
    read_tokens: int
    step_ms: float = 0


@dataclass
class Written:
    """What one request wrote. The three moments are those of `time.perf_counter`."""

    began: float
    first: float = 0
    ended: float = 0
    text: str = ""
    tokens: int = 0
    read_tokens: int = 0
    accepted_tokens: int = 0  # written tokens that had been proposed, and so took no pass of their own


def say(role, content):
    return {"role": role, "content": content}


class Scenarios:
    """Each returns the answers to its revisits. Sizes are in tokens, roughly, at scale 1."""

    def __init__(self, client, seed, scale):
        self._client = client
        self._dice = random.Random(seed)
        self._scale = scale

    def side(self):
        """One long conversation, three short side requests, the long one again."""
        long = self._opening(50, 5000)
        for _ in range(3):
            self._opening(50, 650)
        return self._revisit([long])

    def branches(self):
        """Six branches off one document and one common turn, each revisited."""
        trunk = self._opening(3000, 500)
        return self._revisit([self._turn(trunk, 300) for _ in range(6)])

    def rotate(self):
        """Six unrelated conversations, each revisited."""
        return self._revisit([self._opening(200, 1800) for _ in range(6)])

    def edit(self):
        """Eight turns, a branch from the third, then back to the end of the first branch."""
        history = [self._opening(1000, 300)]
        for _ in range(7):
            history.append(self._turn(history[-1], 300))
        return self._revisit([history[2], history[-1]])

    def restart(self):
        """A long conversation, revisited after the program was stopped and started."""
        long = self._opening(50, 5000)
        self._client.restart()
        return self._revisit([long])

    def _prose(self, tokens):
        sentences = max(1, round(tokens * self._scale / 10))
        return " ".join(" ".join(self._dice.choices(WORDS, k=9)) + "." for _ in range(sentences))

    def _turn(self, history, tokens):
        asked = [*history, say("user", self._prose(tokens))]
        return [*asked, say("assistant", self._client.ask(asked).text)]

    def _opening(self, system_tokens, user_tokens):
        return self._turn([say("system", self._prose(system_tokens))], user_tokens)

    def _revisit(self, chats):
        return [self._client.revisit([*chat, say("user", "Go on.")]) for chat in chats]
