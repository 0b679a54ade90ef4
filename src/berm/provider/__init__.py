"""The interface between the engine and providers, and the toolkit for writing one in Python."""

from berm.provider.protocol import ApplyRequest, Instance, PlanReply, PlanRequest, Provider, Reply
