check:
  - copy: {examples/web-servers: .}
  - run: berm fmt -check
  - prints: 17 added

plan, review and apply:
  - cloud: {}
  - copy: {examples/web-servers: .}
  - run: saved.plan
  - prints: 17 added
  - sh: cat plan.md
  - prints: 17 to add
