"""The native OpenStack provider."""

from berm.providers.openstack.provider import OpenStackProvider

__all__ = ["OpenStackProvider"]
