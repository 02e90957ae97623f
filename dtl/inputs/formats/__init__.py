"""A reader for each format of table with named columns."""
