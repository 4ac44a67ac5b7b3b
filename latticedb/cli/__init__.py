"""The command line: each command calls one method and prints."""
