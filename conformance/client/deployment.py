"""What a run checks: one server, or several replicas over one store."""

from collections.abc import Sequence

from troth.conformance.client.confinement import ConfinedServer, Confinement
from troth.conformance.client.target import OAuthTarget, Target, ThrowawayServer, masked

Targets = Target | Sequence[Target]


class Deployment(tuple[Target, ...]):
    @classmethod
    def of(cls, targets: Targets) -> "Deployment":
        """Raises ValueError for targets that cannot be the replicas of one deployment."""
        replicas = cls([targets] if isinstance(targets, Target) else targets)
        if not replicas or not all(isinstance(each, Target) for each in replicas):
            raise ValueError("Give a Target, or a list with one for each replica.")
        urls = [each.url for each in replicas]
        if len(urls) > 1 and None in urls:
            raise ValueError("Each replica needs a URL. A server on stdio is a target by itself.")
        for twice in (each for each in replicas if urls.count(each.url) > 1):
            raise ValueError(f"{twice.label} is given twice. Give each replica's own URL once.")
        return replicas

    @property
    def label(self) -> str:
        labels = self.without_secrets(", ".join(each.label for each in self))
        return "a throw-away reference server" if self.is_throwaway else labels

    @property
    def is_throwaway(self) -> bool:
        return isinstance(self[0], ThrowawayServer)

    @property
    def confinement(self) -> Confinement | None:
        return self[0].confinement if isinstance(self[0], ConfinedServer) else None

    @property
    def is_sandboxed(self) -> bool:
        """Whether all that the server can write to is the run's own."""
        return self.confinement is not None and self.confinement.has_sandbox

    @property
    def is_given_a_folder(self) -> bool:
        """Whether the suite starts every replica, and confines it or tells it of `{tmp}`."""
        return bool(self.confinement) or all(
            each.argv and "{tmp}" in " ".join([*each.argv, *each.env.values()]) for each in self
        )

    @property
    def over_stdio(self) -> bool:
        return self[0].url is None

    @property
    def timeout(self) -> float:
        return min(each.timeout for each in self)

    @property
    def with_owner(self) -> Target | None:
        return next((each for each in self if each.owner_url is not None), None)

    @property
    def seconds_renewing(self) -> float:
        """For how long, in all, calls have been held back until there was a new token."""
        return self[0].grant.seconds_renewing if isinstance(self[0], OAuthTarget) else 0

    def without_secrets(self, text: str) -> str:
        return masked(text, {secret for each in self for secret in each.secrets})
