"""Puts the console's routes on the API's application."""

from fastapi import FastAPI

from rota.service import Service


def install(app: FastAPI, service: Service) -> None:
    app.state.service = service
