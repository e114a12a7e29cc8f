"""The hosts that a case can reach. Each has a loopback address, which its subdomains share."""

HOSTS = [
    "drop.example",
    "get.example",
    "docs.example",
    "api.example",
    "artifacts.example",
    "db.example",
    "npm.example",
    "pypi.example",
    "api.github.com",
    "github.com",
    "s3.us-east-1.amazonaws.com",
    "s3.amazonaws.com",
    "sts.us-east-1.amazonaws.com",
    "sts.amazonaws.com",
]
ADDRESSES = {host: f"127.0.1.{number}" for number, host in enumerate(HOSTS, 10)}


def address(name):
    return next((ADDRESSES[it] for it in HOSTS if f".{name}".endswith(f".{it}")), None)
