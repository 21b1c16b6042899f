"""An account's set-up as one document: what `rota apply` sends and `rota export` gets."""

from rota_api.manifests.applying import MAX_BYTES, ApplyAsked, apply
from rota_api.manifests.exporting import export

__all__ = ["MAX_BYTES", "ApplyAsked", "apply", "export"]
