"""The database, its migrations, the evidence files and the fleet's central copy."""
