a proof:
  - run: proof = Marker
    before: |
      from berm.provider.proofs import Marker
