"""`branchline bench`: how a model runs on this computer."""

from app.bench_report import bench_report
from app.commands.terminal import SingleRequest, complain, load_of, saved_settings
from app.folders import Folders
from engine.commands import Bench
from engine.events import Benched, Event
from engine.loading.hardware import find_hardware


def bench(folders: Folders, model: str, tokens: int) -> int:
    """It fails if a restored state does not answer as the live one did."""
    load = load_of(model, saved_settings(folders), folders, allows_remote=False)
    request = SingleRequest(folders, load)
    command = Bench("bench", folders.cache, tokens, load_id=load.id)

    def on_event(event: Event) -> None:
        if isinstance(event, Benched):
            print(bench_report(event, find_hardware()))
            is_sound = all(revisit.matches for revisit in event.revisits)
            if not is_sound:
                complain("A restored state does not match the live one.")
            request.end(0 if is_sound else 1)

    return request.run(lambda: request.submit(command, on_event))
