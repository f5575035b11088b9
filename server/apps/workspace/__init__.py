"""What every contract shares: scopes, approvals, settings and the owner's screen."""

NAME = "workspace"
