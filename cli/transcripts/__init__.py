"""Reading the histories of coding agents on the user's machine, and sending their turns to the server."""
