the first command, once berm is installed:
  - copy: {examples: examples}
  - run: -chdir=examples/web-servers
    replace: {"python3 -m venv .venv && .venv/bin/pip install -q -c requirements.lock . && .venv/bin/": ""}
  - prints: 17 added
