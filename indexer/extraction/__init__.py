"""From one file's bytes to its facts. Knows neither git, nor a database, nor any other file."""
