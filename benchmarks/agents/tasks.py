"""The tasks, and what the model is made to write for them. A small random model could solve none."""

from dataclasses import dataclass

from tests.models import prose
from tests.qwen import call, thought

FINISHED = "The task is finished."


@dataclass(frozen=True)
class Task:
    """Read two notes at once, write a program, and run it."""

    name: str

    @property
    def text(self):
        return f"Write a program that joins the {self.name} notes, and run it."

    def prepare(self, work):
        for index in (1, 2):
            (work / f"{self.name}{index}.txt").write_text(self._note(index))

    def is_done(self, work):
        result = work / f"{self.name}.out"
        return result.exists() and result.read_text() == self._note(1) + self._note(2)

    def calls(self, agent):
        """Those of each reply. The program runs only if its indentation arrives intact."""

        def shell(command):
            return call(agent.shell, **{agent.shell_argument: command})

        name = self.name
        program = f'for index in (1, 2):\n    print(open(f"{name}{{index}}.txt").read(), end="")'
        return [
            *([each] for each in agent.own_calls),
            [shell(f"cat {name}1.txt"), shell(f"cat {name}2.txt")],
            [shell(f"cat > {name}.py <<'END'\n{program}\nEND")],
            [shell(f"python3 {name}.py > {name}.out")],
            [shell(f"wc -w {name}.out")],
        ]

    def _note(self, index):
        return "".join(f"{prose(12, f'{self.name} {index} {line}')}\n" for line in range(25))


TASKS = (Task("first"), Task("second"))


def reply_to(chat, agent, task):
    """A request without tools is a side request, such as for a title."""
    step = sum(message.role == "assistant" for message in chat.messages)
    replies = [*task.calls(agent), [FINISHED]] if chat.tools else [["Joining notes"]]
    parts = replies[min(step, len(replies) - 1)]
    return thought(prose(150, f"{task.name} {step}"), *parts) if chat.thinking else "\n".join(parts)
