"""The native provider for the Kubermatic Kubernetes Platform (KKP)."""

from berm.providers.kubermatic.provider import KubermaticProvider

__all__ = ["KubermaticProvider"]
