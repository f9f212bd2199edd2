"""One module for each command of `branchline`. Each is imported only when its command is run."""
