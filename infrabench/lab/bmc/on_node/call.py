"""Runs on the controller or a jump host: one pyghmi call to a BMC. The request and password are on stdin."""

import hashlib
import json
import os
import re
import socket
import ssl
import sys
import threading
import time
import uuid
from contextlib import suppress
from typing import Any, NoReturn

CHASSIS_CONTROL = {"off": 0, "on": 1, "shutdown": 5}
LOGIN = re.compile(r"password|unauthori[sz]ed|authenticat|credential|access denied|\b401\b", re.IGNORECASE)


def answer(**fields: object) -> NoReturn:
    sys.stdout.write(json.dumps(fields))
    sys.stdout.flush()
    os._exit(0)  # pyghmi's threads take seconds to end


def ipmi(request: dict[str, Any]) -> str:
    from pyghmi.ipmi.command import Command

    bmc = Command(request["address"], request["username"], request["password"], port=request["port"])

    def send(netfn: int, command: int, *data: int) -> bytes:
        reply = bmc.raw_command(netfn=netfn, command=command, data=list(data))
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return bytes(reply["data"])

    try:
        if (operation := request["operation"]) == "guid":
            return send(6, 0x37)[:16].hex()
        if operation == "set-clock":
            return send(0x0A, 0x49, *int(time.time()).to_bytes(4, "little")).hex()
        state = "on" if send(0, 1)[0] & 1 else "off"
        if operation not in ("state", state):
            send(0, 2, CHASSIS_CONTROL[operation])
        return state
    finally:
        with suppress(Exception):  # a BMC has few sessions, and frees a forgotten one only after a minute
            bmc.ipmi_session.logout()


def fingerprint(certificate: bytes) -> str:
    return hashlib.sha256(certificate).hexdigest()


def trusted_fingerprint(request: dict[str, Any]) -> str:
    """pyghmi can only compare certificates, so a separate TLS handshake checks the authority."""
    pinned = request["certificate_sha256"]
    context = ssl.create_default_context(cadata=request["authorities"] or None)
    if pinned:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    link = socket.create_connection((request["address"], request["port"]))
    with context.wrap_socket(link, server_hostname=request["address"]) as secured:
        seen = fingerprint(secured.getpeercert(binary_form=True) or b"")
    if pinned and seen != pinned:
        answer(problem="certificate", detail=f"its SHA-256 is {seen}")
    return seen


def redfish(request: dict[str, Any]) -> str:
    from pyghmi.redfish.command import Command

    trusted = trusted_fingerprint(request)
    bmc = Command(
        request["address"],
        request["username"],
        request["password"],
        verifycallback=lambda certificate: fingerprint(certificate) == trusted,
        sysurl=request["system"] or None,
        **({} if request["port"] == 443 else {"port": request["port"]}),  # older releases take no port
    )
    if (operation := request["operation"]) == "guid":
        return uuid.UUID(bmc.sysinfo.get("UUID") or "0" * 32).hex
    state = str(bmc.get_power()["powerstate"])
    if operation not in ("state", state):
        bmc.set_power(operation)
    return state


def main() -> None:
    request = json.load(sys.stdin)
    overdue = {"problem": "silent", "detail": f"nothing in {request['call_s']:g} s"}
    threading.Timer(request["call_s"], answer, kwargs=overdue).start()
    try:
        answer(value=(ipmi if request["protocol"] == "ipmi" else redfish)(request))
    except ImportError as error:
        answer(problem="pyghmi", detail=str(error))
    except ssl.SSLCertVerificationError as error:
        answer(problem="certificate", detail=error.verify_message)
    except OSError as error:
        answer(problem="silent", detail=error.strerror or str(error))
    except Exception as error:
        said = str(error)
        if said in ("None", "timeout", "Session no longer connected"):  # pyghmi's words for no reply
            answer(problem="silent", detail="no reply")
        answer(problem="login" if LOGIN.search(said) else "refused", detail=said or type(error).__name__)


main()
