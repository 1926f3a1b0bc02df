"""What goes wrong between cabcast and HDFS, in words that say what to do."""

import errno
import re
from urllib.parse import urlsplit

import requests

from cabcast.core.errors import OutageError

# Patterns of "exception: message". A DataNode wraps some exceptions in others.
_ERROR_NUMBERS = {
    r"FileNotFoundException": errno.ENOENT,
    r"ParentNotDirectoryException|AccessControlException: .*is not a directory": errno.ENOTDIR,
    r"AccessControlException": errno.EACCES,
    r"IOException: rename destination directory is not empty": errno.ENOTEMPTY,
    r"IOException: Source .* must both be directories": errno.EISDIR,
    r".*QuotaExceededException": errno.EDQUOT,
    r"IOException: .*(could only be written to 0 of|No space left on device)": errno.ENOSPC,
}


class HdfsError(OutageError):
    """HDFS is down, or refuses for a reason that a local disk does not have."""


class UnreachableError(HdfsError):
    """No reply came from the address that is its argument."""

    def __str__(self) -> str:
        return (
            f"HDFS is down or out of reach: {self.args[0]} does not answer. Start it (`make "
            "hadoop-up` starts the one-node cluster), or check the host and port, and whether it "
            "needs swebhdfs://."
        )


class StandbyError(HdfsError):
    """The NameNode is up, but not the active one, or not yet."""


class LoginError(HdfsError):
    """HDFS does not know who is asking."""


def explain_silence(error: Exception, url: str) -> HdfsError:
    """Why no reply came. The error's own text is not passed on: its URL may hold a token."""
    address = urlsplit(url).netloc
    if found := re.search(r"certificate verify failed: ([^(]*)", str(error)):
        return HdfsError(
            f"The certificate of {address} is not trusted: {found[1].strip(' .')}. Name the PEM "
            "file of your cluster's CA in CABCAST_HADOOP_CA, or under Airflow in the connection's "
            "`verify`, and call the host as its certificate does."
        )
    return UnreachableError(address)


def explain_refusal(response: requests.Response) -> Exception:
    address, status = urlsplit(response.url).netloc, response.status_code
    try:
        failure = response.json()["RemoteException"]
        kind, message = failure["exception"], str(failure["message"]).partition("\n")[0]
    except (ValueError, KeyError, TypeError):
        if status == requests.codes.unauthorized or "Authorization" in response.request.headers:
            return LoginError(
                f"HDFS at {address} did not accept a Kerberos login (status {status}). Check "
                "that this machine's clock is right, and that the host has its full name."
            )
        return HdfsError(
            f"{address} does not answer as WebHDFS does (status {status}). "
            "Give the NameNode's HTTP port, usually 9870."
        )
    said = f"{kind}: {message}"
    if re.search("StandbyException|RetriableException|ObserverRetryOnActive", said):
        return StandbyError(
            f"No NameNode at {address} is active ({message}). Give the store as "
            "hdfs://NAMESERVICE/PATH, or name each NameNode: webhdfs://ONE:9870,TWO:9870/PATH."
        )
    if "InvalidToken" in said:
        return LoginError(f"HDFS at {address} no longer accepts this login: {message}")
    for pattern, number in _ERROR_NUMBERS.items():
        if re.match(pattern, said):
            return OSError(number, f"HDFS at {address}: {message}")
    return HdfsError(f"HDFS at {address} refused the request ({kind}): {message}")
