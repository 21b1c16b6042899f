"""The api service."""

from rota.service import Service
from rota_api.http.application import application


async def serve(service: Service) -> None:
    await service.listen(application(service))
