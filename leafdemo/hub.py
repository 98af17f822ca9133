"""Reaching the Hugging Face Hub, with failures put into words."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from huggingface_hub import constants, errors, hf_hub_download
from huggingface_hub.utils import httpx
from tqdm import tqdm

from leafdemo.errors import LeafdemoError
from leafdemo.system.parallel import Progress

# Whoever waits for a download sets this to be told of its bytes; a terminal gets a bar anyway.
download_progress: ContextVar[Progress | None] = ContextVar("download_progress", default=None)

# A vast timeout is how people say "wait for ever", and past 24 days the client's socket overflows.
_LONGEST_WAIT = 24 * 3600
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _LONGEST_WAIT)

_STATUSES = {
    400: "it did not accept the request",
    401: "it is private or mistyped, or the token is not valid",
    402: "this needs a paid plan",
    403: "the token has no right to do this",
    404: "it is private or mistyped",
    407: "a proxy wants a login; check the connection and try again",
    429: "it has had too many requests; try again in five minutes",
}


class HubError(LeafdemoError):
    """The Hub refused, or could not be reached."""


class UnreachableError(HubError):
    """There is no connection to the Hub, or it cannot answer just now."""


class MissingRevisionError(HubError):
    """The repository exists, but not at that revision."""


def forgo_login() -> None:
    """From now on neither this process nor its children send the stored token unasked."""
    constants.HF_HUB_DISABLE_IMPLICIT_TOKEN = True
    os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] = "1"


def parse_repo(text: str) -> tuple[str, str | None] | None:
    """The id and revision in `owner/name`, `owner/name@revision` or a Hub address."""
    found = re.fullmatch(
        r"(?:hf[-_]hub:|(?:https?://)?(?:www\.)?(?:huggingface\.co|hf\.co)/(?:datasets/)?)?"
        r"(\w[\w.-]*/\w[\w.-]*)"
        r"(?:@([\w./-]+)|/(?:tree|blob|resolve|commit)/([^/?#]+).*|/?(?:[?#].*)?)",
        text.strip(),
    )
    return (found[1], unquote(found[2] or found[3] or "") or None) if found else None


@contextmanager
def explained(repo: str) -> Iterator[None]:
    """Turn the Hub client's exceptions into messages that name the cause."""
    try:
        yield
    except errors.HFValidationError as error:
        raise HubError(f"'{repo}' is not a valid Hub id, which looks like owner/name.") from error
    except errors.GatedRepoError as error:
        raise HubError(
            f"{repo} is gated: accept its terms on the Hub, then log in with `hf auth login`."
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise HubError(
            f"{repo} is not on the Hub: its id is mistyped, or it is private."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise MissingRevisionError(f"{repo} has no such revision.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise HubError(f"{repo} lacks a file that is needed, or its id is mistyped.") from error
    except errors.HfHubHTTPError as error:
        raise _refusal(repo, error) from error
    except (errors.LocalEntryNotFoundError, httpx.TransportError, ConnectionError) as error:
        if isinstance(error.__cause__, errors.HfHubHTTPError):
            raise _refusal(repo, error.__cause__) from error
        raise UnreachableError(
            f"The Hugging Face Hub cannot be reached, and {repo} is not on this computer yet. "
            "Check the connection and try again."
        ) from error
    except (OSError, RuntimeError, errors.XetDownloadError) as error:  # Xet's are RuntimeErrors
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise HubError(f"Transferring {repo} failed: {cause}. Try again.") from error


def _refusal(repo: str, error: errors.HfHubHTTPError) -> HubError:
    status = error.response.status_code
    passing = status == 429 or status >= 500
    cause = _STATUSES.get(
        status, "it is out of order; try again later" if passing else "it refused"
    )
    reason = f' It says: "{error.server_message.strip()[:300]}"' if error.server_message else ""
    kind = UnreachableError if passing else HubError
    return kind(f"The Hub answered {status} for {repo}: {cause}.{reason}")


def download(repo: str, filename: str, revision: str | None = None, **options: Any) -> Path:
    """A file of a Hub repository. One that is cached at a commit needs no network."""
    if report := download_progress.get():
        options["tqdm_class"] = _reporting_to(report)
    with explained(repo):
        return Path(hf_hub_download(repo, filename, revision=revision, **options))


def _reporting_to(report: Progress) -> type[tqdm]:
    class Reporter(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), disable=True
            )

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            report(int(self.n), int(self.total or self.n))

        def update_transfer(self, *_: Any, **__: Any) -> None:
            """Having this stops a Xet download from making a second bar, for network bytes."""

        set_transfer_postfix_str = update_transfer

    return Reporter
