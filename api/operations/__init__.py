"""The operations, one module to a topic. The table loads every module that it finds here."""
