"""Modules as typed objects, and the values given for their variables."""

from berm.config.address_text import parse_instance_address, parse_module_instance, parse_provider_address, parse_target
from berm.config.early import EarlyEvaluator
from berm.config.loader import load_config, load_module
from berm.config.model import (
    Backend,
    Check,
    Condition,
    Config,
    Import,
    ImportAddress,
    LoadedConfig,
    Module,
    ModuleCall,
    Moved,
    Output,
    ProviderBlock,
    ProviderChoice,
    ProviderName,
    ProviderRequirement,
    Provisioner,
    Removed,
    Repetition,
    Resource,
    Variable,
)
from berm.config.provider_sources import parse_provider_source, provider_source
