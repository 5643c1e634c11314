"""Models keep evidence. Policies read them and keep nothing."""
