"""`branchline bench`: how a model runs on this computer."""

from app.bench_report import bench_report
from app.folders import Folders
from app.terminal import SingleRequest, complain, load_of, saved_settings
from engine.commands import Bench
from engine.events import Benched, Event
from engine.loading.hardware import find_hardware


def bench(folders: Folders, model: str, tokens: int) -> int:
    """It fails if a restored state does not answer as the live one did."""
    load = load_of(model, saved_settings(folders), folders)
    if load.remote:
        return complain("The model last used is a remote one. Give --model FILE.gguf.")
    request = SingleRequest(folders, load, Bench("bench", folders.cache, tokens, load_id=load.id))

    def on_event(event: Event) -> None:
        if isinstance(event, Benched):
            print(bench_report(event, find_hardware()))
            is_sound = all(revisit.matches for revisit in event.revisits)
            request.end(0 if is_sound else complain("A restored state does not match the live one."))

    return request.run(on_event)
