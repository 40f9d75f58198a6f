"""Logging in to Amazon MSK with IAM: SASL/OAUTHBEARER, with tokens from AWS's signer."""

import asyncio

import aiokafka.abc
import kafka.net.sasl.oauth

from stream_er.errors import SettingsError

try:
    from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
except ImportError as error:
    raise SettingsError("the mechanism aws-msk-iam needs: pip install 'stream-er[msk]'") from error


def signed_token(region: str) -> str:
    """Each connection has a new one, so credentials that rotate are picked up."""
    try:
        return str(generate_auth_token(region)[0])
    except Exception as error:  # with no credentials at all, the signer fails on an attribute
        raise SettingsError(
            f"cannot sign in to MSK ({type(error).__name__}): give this process AWS credentials"
        ) from error


class Tokens(kafka.net.sasl.oauth.AbstractTokenProvider):
    def __init__(self, region: str) -> None:
        self._region = region

    def token(self) -> str:
        return signed_token(self._region)


class AsyncTokens(aiokafka.abc.AbstractTokenProvider):
    def __init__(self, region: str) -> None:
        self._region = region

    async def token(self) -> str:
        return await asyncio.to_thread(signed_token, self._region)  # it may fetch credentials
