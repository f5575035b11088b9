"""What every contract shares: the owner's tools and pages for scopes, approvals, settings and the screen."""
