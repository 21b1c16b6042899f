"""The ingress service: takes webhook calls, and answers once they are committed."""

from rota.service import Service
from rota_ingress.app import Ingress
from rota_ingress.connections import Connection


async def serve(service: Service) -> None:
    await service.listen(Ingress(service.db), http=Connection, interface="asgi3")
