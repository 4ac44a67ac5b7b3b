"""Reading the file formats of tables as text cells. `formats.tables` chooses among them."""
