"""The secrets that are known by their shape alone. Shared files and the activity feed both mask these."""

import re

MASK = "•••"

# How a token starts. These are regular expressions, as are those below.
TOKEN_PREFIXES = (
    r"ar_[a-z]+_|sk-|[srp]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|pypi-"
    r"|SG\.|eyJ"
)
# Keys of AWS and Google, and a key block in base64, as Kubernetes keeps them.
WHOLE_TOKENS = r"(?:AKIA|ASIA)[A-Z\d]{16}\b|AIza[\w-]{30,}|LS0tLS1CRUdJTi[\w+/=]+"
# The rest of such an address is the secret.
WEBHOOK_PREFIXES = r"hooks\.slack\.com/services/|discord\.com/api/webhooks/"


def without_passwords(text: str) -> str:
    """Git names a remote by its URL, which may have a password or a token in it."""
    return re.sub(r"(?<=://)[^/\s@]+(?=@)", MASK, text)
