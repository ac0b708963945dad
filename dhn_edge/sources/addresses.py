"""Keeping the passwords in camera addresses out of everything that is shown or stored."""

import re

# Greedy up to the last "@", since people paste passwords that hold "@" or "/" without escaping them.
_USER_AND_PASSWORD = re.compile(r"(?<=://)\S*@|(?<=://)[^/\s]*:[^!]*@")
_QUERY = re.compile(r"(://[^?\s]*)\?\S*")
_NAMED_SECRET = re.compile(r"""((?:pass\w*|pwd?|token|key|auth\w*)=)("[^"]*"|[^\s&;]+)""", re.IGNORECASE)


def without_secrets(address: str) -> str:
    if "://" not in address and "!" not in address:
        return address
    return _NAMED_SECRET.sub(r"\1***", _QUERY.sub(r"\1?***", _USER_AND_PASSWORD.sub("***@", address)))
