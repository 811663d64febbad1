"""The notes database itself: connections, migrations, backups and pruning."""
