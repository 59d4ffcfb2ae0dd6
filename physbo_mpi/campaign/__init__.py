"""What the command line does: replays, campaign folders, external commands and reports."""
