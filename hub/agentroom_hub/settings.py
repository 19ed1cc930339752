"""The hub's settings, read once from the environment."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from urllib.parse import SplitResult, urlsplit

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from redis.asyncio import ConnectionPool, RedisError

from agentroom_hub.platforms import Platform, platform_of
from agentroom_hub.protocol import limits
from agentroom_hub.quotas import Quotas

_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class CannotStart(Exception):
    """The hub cannot run as it is set up. The message names the cure."""


@dataclass(frozen=True, slots=True)
class MarketSettings:
    # "invite", or "github", where invitations work too.
    accounts: str
    github_client_id: str
    github_url: str
    github_api_url: str


@dataclass(frozen=True, slots=True)
class Settings:
    database_url: str | None = field(default=None, repr=False)
    redis_url: str | None = field(default=None, repr=False)
    redis_self_signed: bool = False
    admin_key: str | None = field(default=None, repr=False)
    platform: Platform | None = None
    port: int = 8787
    workers: int = 1
    public_url: str | None = None
    client_source: str | None = None
    rate_limit: int = limits.WRITES_PER_MINUTE
    activity_days: int = limits.ACTIVITY_DAYS
    quotas: Quotas = field(default_factory=Quotas)
    market: MarketSettings | None = None

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> "Settings":
        given = {name: text for name, value in environment.items() if (text := value.strip("\ufeff \t\r\n"))}
        platform, usual = platform_of(given), cls()
        return cls(
            database_url=_database_url(given),
            redis_url=_redis_url(given),
            redis_self_signed=_switch(given, "HUB_REDIS_SELF_SIGNED"),
            admin_key=given.get("HUB_ADMIN_KEY"),
            platform=platform,
            port=_whole_number(given, "PORT", usual.port),
            workers=_whole_number(given, "WEB_CONCURRENCY", usual.workers),
            public_url=_public_url(given, platform),
            client_source=given.get("HUB_CLIENT_SOURCE"),
            rate_limit=_whole_number(given, "HUB_RATE_LIMIT", usual.rate_limit),
            activity_days=_whole_number(given, "HUB_ACTIVITY_DAYS", usual.activity_days),
            quotas=_quotas(given),
            market=_market(given),
        )


def _market(given: Mapping[str, str]) -> MarketSettings | None:
    if (accounts := given.get("HUB_MARKET")) is None:
        return None
    if accounts.lower() not in ("invite", "github"):
        raise CannotStart(f"HUB_MARKET is {accounts!r}. Set it to invite or github, or unset it.")
    if not (client := given.get("HUB_GITHUB_CLIENT_ID", "")) and accounts.lower() == "github":
        raise CannotStart(
            "HUB_MARKET is github. Set HUB_GITHUB_CLIENT_ID to an OAuth app that has the device flow on."
        )
    if own := _url(given, "HUB_GITHUB_URL", "https", "http"):
        return MarketSettings(accounts.lower(), client, own.rstrip("/"), f"{own.rstrip('/')}/api/v3")
    return MarketSettings(accounts.lower(), client, "https://github.com", "https://api.github.com")


def _quotas(given: Mapping[str, str]) -> Quotas:
    usual = asdict(Quotas())
    return Quotas(**{name: _whole_number(given, f"HUB_{name.upper()}", usual[name]) for name in usual})


def _whole_number(given: Mapping[str, str], name: str, default: int) -> int:
    value = given.get(name, str(default))
    if not value.isdecimal() or len(value) > 9:
        raise CannotStart(f"{name} is {value!r}. Set it to a whole number, such as {default}.")
    return int(value)


def _switch(given: Mapping[str, str], name: str) -> bool:
    value = given.get(name, "false")
    if value.lower() not in _SWITCH:
        raise CannotStart(f"{name} is {value!r}. Set it to true or false.")
    return _SWITCH[value.lower()]


def _url(given: Mapping[str, str], name: str, *schemes: str) -> str | None:
    if name not in given:
        return None
    # The value may hold a password, so the error does not repeat it.
    scheme, separator, rest = given[name].partition("://")
    if not separator or scheme.lower() not in schemes:
        raise CannotStart(f"{name} is not a URL that the hub can use. Start it with {schemes[0]}://.")
    return f"{scheme.lower()}://{rest}"


def _database_url(given: Mapping[str, str]) -> str | None:
    if url := _url(given, "DATABASE_URL", "postgresql", "postgres"):
        _check_password("DATABASE_URL", url, misread=r"[/@\s]|%(?![0-9A-Fa-f]{2})")
        try:
            conninfo_to_dict(url)
        except (ProgrammingError, UnicodeError):
            raise _unreadable("DATABASE_URL") from None
    return url


def _redis_url(given: Mapping[str, str]) -> str | None:
    if url := _url(given, "REDIS_URL", "redis", "rediss", "unix"):
        _check_password("REDIS_URL", url, misread=r"[/?#\[\]]")
        try:
            # This connects to nothing. An option that Redis's client lacks would otherwise fail in a worker.
            ConnectionPool.from_url(url).make_connection()  # type: ignore[no-untyped-call]
        except (RedisError, TypeError, ValueError):
            raise _unreadable("REDIS_URL") from None
    return url


def _check_password(name: str, url: str, *, misread: str) -> None:
    """A driver would take a part of such a password for the host or port, and repeat it in its errors."""
    password = url.partition("://")[2].rpartition("@")[0].partition(":")[2]
    if re.search(misread, password):
        raise CannotStart(
            f"The password in {name} has a character that a URL cannot hold as it is. "
            "Percent-encode it, such as %40 for @, %2F for / and %25 for %. So too for any @ after the host."
        )


def _unreadable(name: str) -> CannotStart:
    """The driver's own words are left out, since they can quote the whole URL."""
    return CannotStart(f"{name} cannot be read. Check its host, its port and each option after the `?`.")


def _public_url(given: Mapping[str, str], platform: Platform | None) -> str | None:
    if url := _url(given, "PUBLIC_URL", "https", "http"):
        # The page and its cookies live at the root of a host.
        if (parts := _split(url)) is None or any([parts.path.strip("/"), parts.query, parts.fragment]):
            raise CannotStart("PUBLIC_URL must be a scheme and a host alone, as in https://hub.example.com.")
        return f"{parts.scheme}://{parts.netloc.lower()}"
    return f"https://{given[platform.host]}" if platform and platform.host in given else None


def _split(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        return parts if parts.hostname and parts.port != 0 and not {"@", " "} & {*parts.netloc} else None
    except ValueError:
        return None
