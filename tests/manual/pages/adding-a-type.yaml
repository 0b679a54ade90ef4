the class is the one that ships:
  - run: class AddressScope
    before: |
      import atexit
      from berm.providers.openstack.network.subnet_pools import *
      from berm.providers.openstack.collection import Kind
      from berm.provider.fields import block_schema
      def facts(type):
          return type.noun, type.kind, type.proof, type.timeouts, block_schema(type.fields, {})
      shipped = facts(AddressScope)
      atexit.register(lambda: print("same:", facts(AddressScope) == shipped))
  - prints: "same: True"
