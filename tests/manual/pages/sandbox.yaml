apply and destroy:
  - copy: {examples/web-servers: .}
  - run: berm -sandbox apply
    answers: "yes\n"
    replace: {"berm -sandbox destroy": "echo yes | berm -sandbox destroy"}
  - prints: 17 destroyed

serving:
  - needs: [openstack_command]
  - run: berm sandbox serve
  - prints: m1.tiny

from Python:
  - run: from berm.sandbox import Sandbox
  - prints: deque([
