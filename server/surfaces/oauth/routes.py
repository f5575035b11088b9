"""The SDK's OAuth handlers, as routes. Its own `create_auth_routes` would need client secrets stored as they are."""

from dataclasses import replace

from mcp.server.auth.handlers.metadata import MetadataHandler, ProtectedResourceMetadataHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenErrorResponse, TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator, _decode_basic_credentials
from mcp.server.auth.routes import AUTHORIZATION_PATH, REGISTRATION_PATH, REVOCATION_PATH, TOKEN_PATH, build_metadata
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.auth import OAuthClientInformationFull, ProtectedResourceMetadata
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from troth.server.pipeline.dispatch import Pipeline
from troth.server.surfaces.access import RESOURCE_METADATA_PATH
from troth.server.surfaces.oauth.consent import consent_page
from troth.server.surfaces.oauth.provider import Provider
from troth.server.surfaces.pages.signing_in import Gate

_LIMITED = [Middleware(RequestBodyLimitMiddleware, 8 * 1024)]
# The owner's form repeats a request that came as a URL, and so can be as long.
_LIMITED_TO_A_URL = [Middleware(RequestBodyLimitMiddleware, 256 * 1024)]


def oauth_routes(pipeline: Pipeline, gate: Gate, resource: str) -> tuple[list[Route], Route]:
    """Those that a client calls before it has a token, and the owner's page."""
    issuer, provider = resource.removesuffix("/mcp"), Provider(pipeline, resource)
    scopes = {each.tool.scope.name: each.tool.scope for each in pipeline.actions.values()}
    offered = [each for each in scopes.values() if not each.owner_only]
    names = [each.name for each in offered]
    about_resource = ProtectedResourceMetadata.model_validate(
        {"resource": resource, "authorization_servers": [issuer], "scopes_supported": names, "resource_name": "Troth"}
    )
    registration = ClientRegistrationOptions(enabled=True)
    about_issuer = build_metadata(
        about_resource.authorization_servers[0], None, registration, RevocationOptions(enabled=True)
    )
    about_issuer.scopes_supported, about_issuer.authorization_response_iss_parameter_supported = names, True
    tokens = TokenHandler(provider, authenticator := _ByDigest(provider))

    async def token(request: Request) -> Response:
        # The SDK reads this parameter, and does not pass it on.
        if all(provider.is_own_resource(str(each)) for each in (await request.form()).getlist("resource")):
            response: Response = await tokens.handle(request)
        else:
            problem = f"This server gives tokens only for {resource}."
            response = tokens.response(TokenErrorResponse(error="invalid_target", error_description=problem))
        return response

    posts = {
        REGISTRATION_PATH: RegistrationHandler(provider, registration).handle,
        TOKEN_PATH: token,
        REVOCATION_PATH: RevocationHandler(provider, authenticator).handle,
    }
    for_clients = [
        Route("/.well-known/oauth-authorization-server", MetadataHandler(about_issuer).handle),
        *(
            Route(path, ProtectedResourceMetadataHandler(about_resource).handle)
            for path in (RESOURCE_METADATA_PATH, RESOURCE_METADATA_PATH.removesuffix("/mcp"))
        ),
        *(Route(path, handle, methods=["POST"], middleware=_LIMITED) for path, handle in posts.items()),
    ]
    page = gate.for_owner(consent_page(provider, issuer, offered))
    return for_clients, Route(AUTHORIZATION_PATH, page, methods=["GET", "POST"], middleware=_LIMITED_TO_A_URL)


class _ByDigest(ClientAuthenticator):
    """Tells the provider which secret was offered, for it to compare with the digest."""

    provider: Provider

    async def authenticate_request(self, request: Request) -> OAuthClientInformationFull:
        header = request.headers.get("authorization", "")
        in_header = _decode_basic_credentials(header)[1] if header.startswith("Basic ") else ""
        offered = str((await request.form()).get("client_secret") or in_header)
        return await ClientAuthenticator(replace(self.provider, offered_secret=offered)).authenticate_request(request)
