"""The console: pages that read through the API's functions, and forms that call its routes."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

    from rota.service import Service


def install(app: FastAPI, service: Service) -> None:
    # The API reads session cookies from this package, and the pages import the API.
    from rota_api.console import site

    site.install(app, service)
