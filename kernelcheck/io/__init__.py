"""Files in and out: tables, spec files, claim files, and writes that are whole or absent."""
