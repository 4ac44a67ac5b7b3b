"""The extensions that name a table's format. They can be checked without importing pandas."""

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
PARQUET_SUFFIXES = {".parquet", ".pq"}
HEADERLESS_SUFFIXES = {".data", ".test"}
"""Delimited text that usually has no header, as in the UCI repository."""
NON_TABLE_SUFFIXES = {
    *(".json", ".jsonl", ".xml", ".graphml", ".html", ".docx", ".yaml", ".yml", ".zip", ".gz"),
    *(".cxt", ".ctx", ".cex", ".slf"),
    # Contexts of Colibri, ConExp, Galicia, Anaconda and ToscanaJ.
    *(".con", ".oal", ".rcf", ".rcft", ".ibm", ".csc", ".csx"),
}
"""These are refused. A file with any other unknown extension is read as delimited text."""
