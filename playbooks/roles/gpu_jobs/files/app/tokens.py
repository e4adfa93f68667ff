"""The store's bearer tokens. As a program: `issue ACCOUNT DAYS`, or `show` for the one on stdin."""

import hmac
import sys
import time
from pathlib import Path


def issue(account: str, expires: int) -> str:
    claim = f"{account}.{expires}"
    return f"{claim}.{hmac.new(Path('/etc/ml/store.key').read_bytes(), claim.encode(), 'sha256').hexdigest()}"


def objection(token: str) -> str:
    """Empty for a good one."""
    account, _, rest = token.partition(".")
    expires = rest.partition(".")[0]
    if not expires.isdecimal() or not hmac.compare_digest(
        token.encode(), issue(account, int(expires)).encode()
    ):
        return "the token is not one of ours"
    return f"the token of {account} expired on {_day(expires)}" if int(expires) < time.time() else ""


def _day(seconds: str) -> str:
    return time.strftime("%F %R UTC", time.gmtime(int(seconds)))


def main() -> str:
    match sys.argv[1:]:
        case ["issue", account, days] if account.isalnum() and days.removeprefix("-").isdecimal():
            return issue(account, int(time.time()) + int(days) * 86400)
        case ["show"]:
            token = sys.stdin.read().strip()
            return objection(token) or f"valid for {token.split('.')[0]} until {_day(token.split('.')[1])}"
    sys.exit("usage: store-token issue ACCOUNT DAYS | store-token show <FILE")


if __name__ == "__main__":
    sys.stdout.write(f"{main()}\n")
