"""Files that outlive a run: archives, the journal and checkpoints."""
