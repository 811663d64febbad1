from .connection import Connection


class Client(Connection):
    pass
