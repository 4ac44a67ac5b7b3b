"""The file formats of formal contexts, one to a module. `formats.contexts` chooses among them."""
