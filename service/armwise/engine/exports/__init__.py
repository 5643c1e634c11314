"""What is on record, as rows that are read in pages and can be resumed from a cursor."""
