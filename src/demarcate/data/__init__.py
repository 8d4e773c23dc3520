"""From the user's tables and files to blocks of encoded rows."""
