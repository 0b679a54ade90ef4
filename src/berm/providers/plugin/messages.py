"""The plugin protocols' messages. Only field numbers travel, and protocols 5 and 6 agree on nearly all of them."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from msgspec import Struct

# Each field is NUMBER:NAME:TYPE, and * repeats. A message declared as bytes is decoded only when it is needed.
_MESSAGES = {
    "Empty": "",
    "Value": "1:packed:bytes 2:json:bytes",
    "Step": "1:name:string 2:key:string 3:index:int64",
    "Path": "1:steps:Step*",
    "Diagnostic": "1:severity:int64 2:summary:string 3:detail:string 4:path:Path",
    "Entry": "1:key:string 2:value:bytes",
    "RawState": "1:json:bytes 2:flat:Entry*",
    "Time": "1:seconds:int64 2:nanoseconds:int64",
    "Output": "2:data:bytes",
    "ClientAbilities": "2:write_only:bool",
    "ServerAbilities": "1:plan_destroy:bool 2:schema_optional:bool 3:move:bool",
    "Schemas": "1:provider:bytes 2:managed:Entry* 3:data:Entry* 4:diagnostics:Diagnostic* 5:meta:bytes"
    " 6:abilities:ServerAbilities 7:functions:Entry* 8:ephemeral:Entry*",
    "Schema": "1:version:int64 2:block:Block",
    "Block": "2:attributes:bytes* 3:blocks:NestedBlock* 4:description:string 6:deprecated:bool",
    "NestedBlock": "1:name:string 2:block:Block 3:nesting:int64 4:min_items:int64 5:max_items:int64",
    "NestedAttributes": "1:attributes:bytes* 3:nesting:int64",
    **{
        f"Attribute{protocol}": "1:name:string 2:type:bytes 3:description:string 4:required:bool 5:optional:bool"
        f" 6:computed:bool 7:sensitive:bool 9:deprecated:bool {own}"
        for protocol, own in ((5, "10:write_only:bool"), (6, "10:nested:NestedAttributes 11:write_only:bool"))
    },
    "Parameter": "1:name:string 2:type:bytes 3:allow_null:bool 4:allow_unknown:bool",
    "Returns": "1:type:bytes",
    "Function": "1:parameters:Parameter* 2:variadic:Parameter 3:returns:Returns",
    "Verdict": "1:diagnostics:Diagnostic*",
    "ConfigCheck": "1:config:Value",
    "ConfigVerdict": "2:diagnostics:Diagnostic*",
    "Configure": "1:version:string 2:config:Value 3:abilities:ClientAbilities",
    "Arguments": "1:type:string 2:config:Value 3:abilities:ClientAbilities",
    "Upgrade": "1:type:string 2:version:int64 3:stored:RawState",
    "Result": "1:value:Value 2:diagnostics:Diagnostic*",
    "Read": "1:type:string 2:value:Value 3:private:bytes 4:meta:Value 5:abilities:ClientAbilities",
    "ReadData": "1:type:string 2:config:Value 3:meta:Value 4:abilities:ClientAbilities",
    "Found": "1:value:Value 2:diagnostics:Diagnostic* 3:private:bytes",
    "Plan": "1:type:string 2:prior:Value 3:value:Value 4:config:Value 5:private:bytes 6:meta:Value"
    " 7:abilities:ClientAbilities",
    "Planned": "1:value:Value 2:replace:Path* 3:private:bytes 4:diagnostics:Diagnostic* 5:lenient:bool",
    "Applied": "1:value:Value 2:private:bytes 3:diagnostics:Diagnostic* 4:lenient:bool",
    "Import": "1:type:string 2:id:string 3:abilities:ClientAbilities",
    "ImportedObject": "1:type:string 2:value:Value 3:private:bytes",
    "Imported": "1:objects:ImportedObject* 2:diagnostics:Diagnostic*",
    "Move": "1:provider:string 2:old_type:string 3:version:int64 4:stored:RawState 5:type:string 6:private:bytes",
    "Opened": "1:diagnostics:Diagnostic* 2:renew_at:Time 3:value:Value 4:private:bytes",
    "Lease": "1:type:string 2:private:bytes",
    "Renewed": "1:diagnostics:Diagnostic* 2:renew_at:Time 3:private:bytes",
    "Call": "1:name:string 2:arguments:Value*",
    "CallError": "1:text:string 2:argument:int64",
    "Called": "1:value:Value 2:error:CallError",
}


def _build() -> dict[str, Any]:
    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="plugin.proto")  # proto2, in which every field may be absent
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, field, declared in (text.split(":") for text in fields.split()):
            kind = declared.rstrip("*")
            label = field_type.LABEL_REPEATED if declared != kind else field_type.LABEL_OPTIONAL
            if kind in _MESSAGES:
                type = {"type": field_type.TYPE_MESSAGE, "type_name": f".{kind}"}
            else:
                type = {"type": getattr(field_type, f"TYPE_{kind.upper()}")}
            message.field.add(name=field, number=int(number), label=label, **type)
    built = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return {name: message_factory.GetMessageClass(each) for name, each in built.message_types_by_name.items()}


MESSAGES = _build()


class Method(Struct, frozen=True):
    name: str
    request: str
    reply: str
    name_in_5: str = ""

    def path(self, protocol: int) -> str:
        return f"/tfplugin{protocol}.Provider/{(protocol == 5 and self.name_in_5) or self.name}"


GET_SCHEMAS = Method("GetProviderSchema", "Empty", "Schemas", "GetSchema")
VALIDATE_CONFIG = Method("ValidateProviderConfig", "ConfigCheck", "ConfigVerdict", "PrepareProviderConfig")
VALIDATE = {
    "managed": Method("ValidateResourceConfig", "Arguments", "Verdict", "ValidateResourceTypeConfig"),
    "data": Method("ValidateDataResourceConfig", "Arguments", "Verdict", "ValidateDataSourceConfig"),
    "ephemeral": Method("ValidateEphemeralResourceConfig", "Arguments", "Verdict"),
}
CONFIGURE = Method("ConfigureProvider", "Configure", "Verdict", "Configure")
UPGRADE = Method("UpgradeResourceState", "Upgrade", "Result")
READ = Method("ReadResource", "Read", "Found")
READ_DATA = Method("ReadDataSource", "ReadData", "Result")
PLAN = Method("PlanResourceChange", "Plan", "Planned")
APPLY = Method("ApplyResourceChange", "Plan", "Applied")
IMPORT = Method("ImportResourceState", "Import", "Imported")
MOVE = Method("MoveResourceState", "Move", "Found")
OPEN = Method("OpenEphemeralResource", "Arguments", "Opened")
RENEW = Method("RenewEphemeralResource", "Lease", "Renewed")
CLOSE = Method("CloseEphemeralResource", "Lease", "Verdict")
CALL_FUNCTION = Method("CallFunction", "Call", "Called")
STOP = Method("StopProvider", "Empty", "Empty", "Stop")
