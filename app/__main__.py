import sys

# The frozen folder has no other program that could be the child that draws formulas and colours code.
if sys.argv[1:] == ["--draw-markdown"]:
    from app.ui.markdown.worker.child import serve as draw

    sys.exit(draw())

from app.cli import main

sys.exit(main())
