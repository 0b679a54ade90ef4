the example, and its kubeconfig:
  - copy: {examples: examples}
  - run: cd examples/kubernetes-cluster
    answers: "yes\n"
  - prints: 7 added
  - sh: sed -i '/^data "kubermatic_cluster_kubeconfig"/,$d' main.tf
  - save: provider "kubernetes"
    to: apps.tf
    replace: {provider "kubernetes": locals}
  - berm: -sandbox apply -auto-approve
  - sh: echo 'nonsensitive(local.cluster_ca_certificate)' | berm -sandbox console
  - prints: BEGIN CERTIFICATE

the kubernetes plugin takes that block:
  - needs: [kubernetes_plugin]
  - copy: {examples/kubernetes-cluster: .}
  - sh: sed -i '/^data "kubermatic_cluster_kubeconfig"/,$d' main.tf
  - save: provider "kubernetes"
    to: apps.tf
  - berm: init
  - berm: validate

waiting for a cluster:
  - copy: {examples/kubernetes-cluster: .}
  - export: {CI: "1"}
  - cloud: {}
  - berm: apply -auto-approve -target=kubermatic_project.main
  - cloud: {build_time: 3600}
  - watch: apply -auto-approve
    until: Not ready yet
  - shows: Still creating
    lines: [1]
    vary: '\[[^]]*elapsed\]|(?<=yet: ).*'

waiting for nodes:
  - copy: {examples/kubernetes-cluster: .}
  - export: {CI: "1"}
  - cloud: {}
  - berm: apply -auto-approve -target=kubermatic_cluster.main
  - cloud: {build_time: 3600}
  - watch: apply -auto-approve
    until: nodes are ready
  - shows: Still creating
    lines: [2]
    vary: '\[[^]]*elapsed\]|\d of \d|(?<=yet: ).*'
