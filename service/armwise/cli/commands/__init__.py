"""One module a subcommand. Each imports what is heavy inside its function, so that all start quickly."""
