to berm:
  - cloud: {}
  - copy: {examples/web-servers: .}
  - berm: apply -auto-approve
  - run: berm init
  - prints: No changes.
