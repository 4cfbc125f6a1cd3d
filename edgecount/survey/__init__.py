"""The survey file: its schema, its migrations, and all the SQL that reads or writes it."""
