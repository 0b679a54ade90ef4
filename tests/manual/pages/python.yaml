a workspace:
  - copy: {examples: examples}
  - run: from berm import Workspace
  - prints: create module.server[2].openstack_compute_instance_v2.this

the fixture:
  - copy: {examples: examples}
  - save: berm_sandbox
    to: test_servers.py
  - sh: pytest -q
  - prints: 1 passed
