"""Rewrites a configuration for Terraform 0.11 in today's language. Nothing else in berm knows the old one."""

from berm.upgrade.proposal import Proposal, Rewrite, propose
from berm.upgrade.writing import write

__all__ = ["Proposal", "Rewrite", "propose", "write"]
