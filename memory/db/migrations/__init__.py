"""The notes database's schema, as numbered SQL files. One that was released is never edited."""
