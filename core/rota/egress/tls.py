"""TLS for HTTP, IMAP and SMTP alike."""

import ssl
from functools import cache


@cache
def tls_context(verify: bool = True) -> ssl.SSLContext:
    """Loading the system's certificates takes 20 ms, so every client shares a context."""
    context = ssl.create_default_context()
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
