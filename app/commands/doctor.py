"""`branchline doctor`: what the engine runs on, or why it does not load."""

from app.diagnosis import report
from engine.loading.visual_cpp import missing_runtime_advice


def doctor() -> int:
    try:
        from engine.loading.hardware import find_hardware
    except (ImportError, OSError, RuntimeError) as error:
        advice = missing_runtime_advice() or "Run `python packaging/launch.py --engine auto`."
        print(f"The engine does not load: {error}\n{advice}")
        return 1
    print(report(find_hardware()))
    return 0
