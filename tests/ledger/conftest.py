import pytest

from rota import runs
from rota.egress import Egress
from rota_runner.admission import admit


@pytest.fixture
def egress(world):
    return Egress(world.settings.egress_allow)


@pytest.fixture
def start_runs(world):
    """Take one admission pass, and return the runs that are then running."""

    async def start():
        async with world.db.begin() as tx:
            await admit(tx, 100)
        return await world.rows("runs", status="running")

    return start


@pytest.fixture
def run_all(world, start_runs):
    """Give every waiting trigger its run, and end each so."""

    async def run(*ending):
        while running := await start_runs():
            async with world.db.begin() as tx:
                for each in running:
                    await runs.end(tx, each.id, runs.Ending(*ending))

    return run
