# The blocks that no story runs: by page, a text that only that block has, and the reason.
README:
  pytest -q: It runs these very tests. .ci/run takes the line from the README and runs it.
openstack:
  BERM_TEST_CLOUD=real: It runs the provider's tests on the lab, as .ci/run does.
recovery:
  BERM_TEST_CRASHES: It runs other tests, and the second line takes about an hour on the lab.
performance:
  -m benchmarks: The benchmarks need the lab and an idle machine.
