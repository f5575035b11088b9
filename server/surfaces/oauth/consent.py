"""The page on which the owner allows a client, or does not.

Nothing is stored while the page is open. Its form sends the client's request again, and the SDK checks it again.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from mcp.server.auth.handlers.authorize import AuthorizationHandler, AuthorizationRequest
from mcp.server.auth.provider import AuthorizationParams, AuthorizeError, construct_redirect_uri
from mcp.shared.auth import OAuthClientInformationFull
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from troth.contract.format.manifest import Scope
from troth.server.handlers.callers import Caller
from troth.server.handlers.grants import Grants
from troth.server.handlers.transaction import Transaction
from troth.server.pipeline.audit import Entry
from troth.server.storage import audit_rows
from troth.server.surfaces.access import caller_of
from troth.server.surfaces.oauth.clients import Client, Clients, is_on_loopback
from troth.server.surfaces.oauth.provider import Provider
from troth.server.surfaces.pages.rendering import HEADERS, templates
from troth.server.surfaces.pages.signing_in import Endpoint

# Browsers hold a form's redirects to `form-action` too, and a client may have opened this page as its pop-up.
_HEADERS = HEADERS | {
    "Content-Security-Policy": HEADERS["Content-Security-Policy"].replace("form-action 'self'; ", ""),
    "Cross-Origin-Opener-Policy": "unsafe-none",
}
_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
_REQUEST_FIELDS = {"code_challenge", "redirect_uri", "redirect_uri_provided_explicitly"}


def consent_page(provider: Provider, issuer: str, scopes: Sequence[Scope]) -> Endpoint:
    """For the owner alone, so a stranger cannot use even its refusals to be sent on to a client's address."""
    template = templates().get_template("consent.html")

    async def endpoint(request: Request) -> Response:
        given: Mapping[str, Any] = await request.form() if request.method == "POST" else request.query_params
        decision = given.get("decision") if request.method == "POST" else None
        owner = caller_of(request.scope)
        consent = _Consent(provider.pipeline, provider.resource, owner=owner, offered=scopes, decision=decision)
        response = await AuthorizationHandler(consent).handle(request)
        if consent.question:
            asked = {name: given[name] for name in AuthorizationRequest.model_fields if name in given}
            return HTMLResponse(template.render(consent.question, asked=asked), headers=_HEADERS)
        if address := response.headers.get("location"):
            return RedirectResponse(construct_redirect_uri(address, iss=issuer), 303, _HEADERS)
        return HTMLResponse(template.render(client=None), response.status_code, _HEADERS)

    return endpoint


@dataclass(kw_only=True)
class _Consent(Provider):
    """The provider for one request of the owner's."""

    owner: Caller
    offered: Sequence[Scope]
    decision: str | None
    question: dict[str, object] | None = None
    """What to show, for a sound request that the owner has yet to decide. The SDK itself can only redirect."""

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        if not self.is_own_resource(params.resource):
            raise AuthorizeError("invalid_target", f"This server gives tokens only for {self.resource}.")
        if not _CHALLENGE.fullmatch(params.code_challenge):
            raise AuthorizeError("invalid_request", "code_challenge must be a SHA-256 digest in base64url.")
        scopes = [each for each in self.offered if params.scopes is None or each.name in params.scopes]
        if not scopes:
            raise AuthorizeError("invalid_scope", f"The scopes are: {' '.join(each.name for each in self.offered)}")
        if self.decision == "deny":
            self.pipeline.audit.record_call(Entry("/authorize", self.owner), "denied", "the owner said no")
            raise AuthorizeError("access_denied", "The owner did not allow it.")
        if self.decision != "allow":
            address = params.redirect_uri
            self.question = {
                "client": client,
                "scopes": scopes,
                "address": address,
                "is_local": is_on_loopback(address),
            }
            return ""
        names = [each.name for each in scopes]
        code = await self.pipeline.transactions.write(lambda each: self._granted(each, client, params, names))
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    def _granted(
        self,
        transaction: Transaction,
        client: OAuthClientInformationFull,
        params: AuthorizationParams,
        scopes: list[str],
    ) -> str:
        Clients(transaction).keep(client.client_id)
        request = params.model_dump(mode="json", include=_REQUEST_FIELDS)
        terms = {"resource": self.resource, "scopes": scopes, "request": request}
        grant = (grants := Grants(transaction)).begin(client.client_id, cast("Client", client).name, terms)
        audit_rows.save(
            transaction.connection, Entry("/authorize", self.owner, [grant["id"]]).row("ok", permanent=True)
        )
        return grants.issue(grant["id"], "code", scopes)
