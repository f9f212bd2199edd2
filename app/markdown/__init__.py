"""The one set of Markdown rules, for the window and the HTML export. Knows no Qt."""
