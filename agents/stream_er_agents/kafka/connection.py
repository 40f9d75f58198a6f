"""The options that every Kafka client takes, with TLS and SASL, and why a connection failed."""

import asyncio
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from stream_er.errors import SettingsError
from stream_er.settings.kafka import KafkaSettings
from stream_er.settings.security import Secret, SecuritySettings

_PROBE_MS = 5000


def client_options(settings: KafkaSettings, *, is_async: bool = False) -> dict[str, Any]:
    """kafka-python and aiokafka (`is_async`) spell these alike, but ask for tokens differently."""
    security = settings.security
    options: dict[str, Any] = {
        "bootstrap_servers": [address.strip() for address in settings.brokers.split(",")],
        "client_id": settings.prefix,
        "security_protocol": security.protocol.upper(),
    }
    if security.uses_tls:
        options["ssl_context"] = _tls_context(security)
    if security.aws_region:
        from stream_er_agents.kafka import msk  # an extra

        msk.signed_token(security.aws_region)  # so that a lack of credentials is told as that
        options["sasl_mechanism"] = "OAUTHBEARER"
        tokens = msk.AsyncTokens if is_async else msk.Tokens
        options["sasl_oauth_token_provider"] = tokens(security.aws_region)
    elif security.uses_sasl:
        options["sasl_mechanism"] = security.mechanism.upper()
        options["sasl_plain_username"] = security.username
        options["sasl_plain_password"] = Secret(security.password)
    return options


def why_unreachable(settings: KafkaSettings) -> str:
    """kafka-python reports a failed handshake as a timeout, so aiokafka tries once to learn why."""
    with ThreadPoolExecutor(1) as thread:  # the caller's thread may have an event loop
        reasons = thread.submit(asyncio.run, _probe_all(settings)).result()
    return next(filter(None, reasons), "start it, or set kafka.brokers")


def _tls_context(security: SecuritySettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=security.ca_file)
    except OSError as error:
        raise SettingsError(
            f"kafka.security.ca_file: cannot read PEM certificates from {security.ca_file}: "
            f"{error.strerror}"
        ) from None
    context.check_hostname = security.verify_host_name
    if security.certificate_file:
        try:
            # With no password at all, OpenSSL would wait for one at the terminal.
            password = security.key_password or ""
            context.load_cert_chain(security.certificate_file, security.key_file, password)
        except OSError as error:
            raise SettingsError(
                f"kafka.security: cannot use {security.certificate_file} and its key: check "
                f"certificate_file, key_file and key_password ({error.strerror})"
            ) from None
    return context


async def _probe_all(settings: KafkaSettings) -> list[str | None]:
    options = client_options(settings, is_async=True)
    addresses = options.pop("bootstrap_servers")
    return await asyncio.gather(*(_probe(item, options, settings.security) for item in addresses))


async def _probe(address: str, options: dict[str, Any], security: SecuritySettings) -> str | None:
    """What went wrong after the broker took the connection, if it did."""
    from aiokafka import errors
    from aiokafka.conn import create_conn, get_ip_port_afi
    from aiokafka.protocol.metadata import MetadataRequest

    try:
        host, port, _ = get_ip_port_afi(address)
        with closing(await create_conn(host, port, request_timeout_ms=_PROBE_MS, **options)) as way:
            await way.send(MetadataRequest([]))  # a broker that wants a login hangs up on this
    except ssl.SSLCertVerificationError as error:
        reason = error.verify_message.rstrip(".")
        return f"its certificate is not trusted ({reason}): see kafka.security.ca_file"
    except errors.SaslAuthenticationFailed:
        if security.aws_region:
            return (
                "it refused the AWS credentials: check their policy, and kafka.security.aws_region"
            )
        return "it refused kafka.security.username and kafka.security.password"
    except errors.UnsupportedSaslMechanismError:
        return f"it does not offer {security.mechanism}: set kafka.security.mechanism"
    except (errors.KafkaError, ssl.SSLError, ConnectionResetError):
        also = ", and whether it wants a certificate_file" if security.uses_tls else ""
        return f"it refused a {security.protocol} connection: check kafka.security.protocol{also}"
    except (OSError, ValueError):
        pass
    return None
