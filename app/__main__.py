import sys

# The frozen folder has no other program that could be the child that reads documents.
if sys.argv[1:] == ["--read-documents"]:
    from app.documents.child import serve

    sys.exit(serve())

from app.cli import main

sys.exit(main())
