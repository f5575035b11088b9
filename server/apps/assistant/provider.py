"""Which model the environment names, and what is missing for it."""

import os
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

DEFAULT_MODEL = "claude-sonnet-4-6"


class Provider(NamedTuple):
    model: str
    is_bedrock: bool


def provider() -> Provider:
    bedrock = os.environ.get("TROTH_BEDROCK_MODEL")
    return Provider(bedrock or os.environ.get("TROTH_MODEL") or DEFAULT_MODEL, bool(bedrock))


def setup_advice() -> str | None:
    """None once the assistant can be used."""
    if not _is_installed("anthropic"):
        return "The assistant needs the extra troth[mail]. In Troth's folder, run pip install '.[mail]', and restart."
    if not provider().is_bedrock:
        if os.environ.get("ANTHROPIC_API_KEY") or os.environ.get("ANTHROPIC_AUTH_TOKEN"):
            return None
        return (
            "To use the assistant, restart the server with ANTHROPIC_API_KEY set, "
            "or with TROTH_BEDROCK_MODEL and AWS_REGION for Amazon Bedrock."
        )
    if not (os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")):
        return "For Amazon Bedrock, restart the server with AWS_REGION set."
    if not (os.environ.get("AWS_BEARER_TOKEN_BEDROCK") or _is_installed("boto3")):
        return "For Amazon Bedrock, set AWS_BEARER_TOKEN_BEDROCK, or pip install boto3 to use AWS credentials; restart."
    return None


@cache
def _is_installed(package: str) -> bool:
    return find_spec(package) is not None
