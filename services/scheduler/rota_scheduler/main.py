"""The scheduler service."""

from rota.service import Service


async def serve(service: Service) -> None:
    await service.work()
