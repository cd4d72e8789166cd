"""Opens the database that the settings name. There is a file for each kind."""
