"""The explorer on a free loopback port, for as long as a test needs it."""

import threading
from contextlib import contextmanager

import httpx

from latticedb.web.app import explorer
from latticedb.web.server import Server, listen, url_of

MARKUP = "<script>alert(1)</script><img src=x>"
ODD_NAME = f"a/b?&#{MARKUP}"
SYMBOLS = ("diode", "door", "lamp", "pump")


@contextmanager
def serving(db, **options):
    with listen(0) as listener:
        server = Server(explorer(db, **options))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()


def client(url):
    return httpx.Client(base_url=url, timeout=300, trust_env=False)
