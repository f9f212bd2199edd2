import sys

# The frozen folder has no other program that could be a child, to read documents or to draw formulas.
if sys.argv[1:] == ["--read-documents"]:
    from app.documents.child import serve

    sys.exit(serve())
if sys.argv[1:] == ["--draw-markdown"]:
    from app.ui.markdown.worker.child import serve as draw

    sys.exit(draw())

from app.cli import main

sys.exit(main())
