"""The client of a deployment for one run. It starts and stops its replicas, of which there is often just one."""

import asyncio
import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from troth.conformance.client.deployment import Deployment, Targets
from troth.conformance.client.file_limits import file_states
from troth.conformance.client.http import ActionTransport, Refused
from troth.conformance.client.messages import Message
from troth.conformance.client.replica import Replica
from troth.conformance.client.target import NoReply, Unreachable
from troth.contract.documents.values import JsonObject, compact


class DeploymentClient:
    def __init__(self, targets: Targets) -> None:
        self.deployment = Deployment.of(targets)
        self._scratch = tempfile.TemporaryDirectory(prefix="troth-", ignore_cleanup_errors=True)
        self._folder = Path(self._scratch.name)
        data = self.new_folder()
        self.replicas = [Replica(each, data, self._folder / f"{n}.log") for n, each in enumerate(self.deployment)]
        if self.over_stdio:
            self.replicas[0].label = "process 1"
        self.other_processes: list[Replica] = []
        """Further processes of a stdio server's command, on the same store."""

    @property
    def data(self) -> Path:
        """The folder that `{tmp}` stands for."""
        return self.replicas[0].data

    @property
    def working_folder(self) -> str:
        """A confined server's, as it sees it."""
        assert self.deployment.confinement
        return self.deployment.confinement.command(self.deployment[0], self.data)[2]

    @property
    def folders(self) -> list[Path]:
        return self.replicas[0].folders

    @property
    def over_stdio(self) -> bool:
        return self.replicas[0].over_stdio

    @property
    def is_replicated(self) -> bool:
        return len(self.replicas) > 1

    @property
    def tools(self) -> dict[str, JsonObject]:
        """Those that every replica lists, as the first describes them."""
        listed = self.replicas[0].tools
        return {name: tool for name, tool in listed.items() if all(name in each.tools for each in self.replicas)}

    async def __aenter__(self) -> Self:
        try:
            for replica in self.replicas:
                await replica.require_free_port()
            await self.start_all()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        everyone = [*self.replicas, *self.other_processes]
        try:
            await self.stop_all()
        finally:
            await asyncio.gather(*(each.process.kill() for each in everyone if each.process))
            if self.deployment.confinement:
                self.deployment.confinement.end_processes()
            self._scratch.cleanup()

    async def start_all(self) -> None:
        # In turn, so that the first may prepare the store.
        for replica in self.replicas:
            await self.start(replica)

    async def stop_all(self) -> None:
        await self.stop_other_processes()
        await asyncio.gather(*(each.stop() for each in self.replicas))

    def new_folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="data-", dir=self._folder))
        if self.deployment.confinement:
            self.deployment.confinement.furnish(folder)
        return folder

    @contextlib.contextmanager
    def looking_among_packages(self) -> Iterator[None]:
        """A folder of a confined server's packages that is written inside is one of its `folders` from then on."""
        packages = [self.deployment.confinement.packages] if self.deployment.confinement else []
        before = file_states(packages)
        yield
        written = {path.parent for path, state in file_states(packages).items() if before.get(path) != state}
        if self.deployment.confinement:
            self.deployment.confinement.data_among_packages |= {e for e in written if e.name != "__pycache__"}

    async def start_on(self, data: Path) -> None:
        """From here on, `{tmp}` stands for this folder."""
        for each in (*self.replicas, *self.other_processes) if self.deployment.is_sandboxed else ():
            # Its store is left for good, so there is nothing to wait for.
            if each.process:
                each.process.kill_now()
        await self.stop_all()
        for replica in self.replicas:
            replica.data = data
        await self.start_all()

    async def start_other_process(self) -> None:
        """Raises Unreachable if it does not start, and is then gone again."""
        number = len(self.other_processes) + 2
        other = Replica(self.deployment[0], self.data, self._folder / f"process-{number}.log", f"process {number}")
        self.other_processes.append(other)
        try:
            await other.start()
        except Unreachable:
            await other.stop()
            self.other_processes.remove(other)
            raise

    async def stop_other_processes(self) -> None:
        await asyncio.gather(*(each.stop() for each in self.other_processes))
        self.other_processes.clear()

    async def start(self, replica: Replica) -> None:
        with self.naming(replica):
            await replica.start()

    async def restart(self, replica: Replica) -> None:
        await replica.stop()
        await self.start(replica)

    async def open_lanes(self, count: int) -> None:
        for replica in self.replicas:
            with self.naming(replica):
                try:
                    await replica.session(count - 1)
                except NoReply as error:
                    raise Unreachable(f"The server stopped answering: {error}.") from None
        sessions = [await replica.session(lane) for replica in self.replicas for lane in range(count)]
        await asyncio.gather(*(each.prepare() for each in sessions))

    def unused_lane(self) -> int:
        return max(each.lanes for each in self.replicas)

    async def is_alive(self) -> bool:
        for replica in self.replicas:
            with self.naming(replica):
                if not await replica.is_alive():
                    return False
        return True

    @contextlib.contextmanager
    def naming(self, replica: Replica) -> Iterator[None]:
        """Among several replicas, a failure to reach one says which."""
        try:
            yield
        except Unreachable as error:
            if self.is_replicated and replica.target.label not in str(error):
                error.args = (f"At {replica.target.label}: {error}",)
            raise

    async def call_as_owner(self, tool: str, arguments: JsonObject) -> JsonObject:
        assert self.deployment.with_owner
        transport = ActionTransport(self.deployment.with_owner.for_owner(tool))
        try:
            return await transport.request(Message(None, compact(arguments).encode(errors="backslashreplace")))
        except Refused as error:
            raise Unreachable(f"Cannot connect to the owner's URL: {error}.") from None
        finally:
            await transport.close()
