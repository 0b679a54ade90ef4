# What the creates of stacks/everything.tf send, by the object's name.
team:
  name: team
  labels: {team: a}
key:
  name: key
  spec: {publicKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA key\n"}
ci: {name: ci, group: editors}
pipeline: {name: pipeline}
cluster main:
  name: main
  type: kubernetes
  labels: {stage: test, tier: one}
  spec:
    version: 1.33.0
    auditLogging: {enabled: true}
    enableUserSSHKeyAgent: false
    usePodNodeSelectorAdmissionPlugin: true
    machineNetworks: [{cidr: 10.1.0.0/24, gateway: 10.1.0.1, dnsServers: [10.1.0.2]}]
    mla: {loggingEnabled: true, monitoringEnabled: true}
    opaIntegration: {enabled: true, webhookTimeoutSeconds: 7}
    cloud:
      dc: sandbox-1
      openstack:
        {project: tenant, domain: corp, username: cloud-user, password: cloud-password, floatingIPPool: ext-net,
         network: nodes, subnetID: subnet-1, routerID: router-1, securityGroups: group-1}
cluster aws:
  name: aws
  type: kubernetes
  spec:
    <<: &plain
      version: 1.34.0
      auditLogging: {enabled: false}
      enableUserSSHKeyAgent: true
      usePodNodeSelectorAdmissionPlugin: false
    mla: {loggingEnabled: false, monitoringEnabled: false}
    cloud:
      dc: sandbox-1
      aws:
        {accessKeyID: aws-key, secretAccessKey: aws-secret, vpcID: vpc-1, securityGroupID: sg-1, routeTableID: rtb-1,
         instanceProfileName: profile, roleARN: "arn:role"}
cluster azure:
  name: azure
  type: kubernetes
  spec:
    <<: *plain
    cloud:
      dc: sandbox-1
      azure:
        {clientID: client, clientSecret: azure-secret, subscriptionID: subscription, tenantID: directory, vnet: vnet,
         availabilitySet: set, resourceGroup: group, routeTable: routes, securityGroup: firewall, subnet: subnet}
cluster own:
  name: own
  type: kubernetes
  credential: sandbox
  spec:
    <<: *plain
    cloud: {dc: sandbox-1, bringyourown: {}}
workers:
  name: workers
  spec:
    replicas: 2
    template:
      labels: {role: web, disk: fast}
      taints: [{key: only, value: web, effect: NoSchedule}]
      versions: {kubelet: 1.33.0}
      operatingSystem: {ubuntu: {distUpgradeOnBoot: true}}
      cloud:
        openstack:
          {flavor: m1.medium, image: cirros, diskSize: 30, availabilityZone: az2, useFloatingIP: true,
           instanceReadyCheckPeriod: 5s, instanceReadyCheckTimeout: 2m, tags: {owner: me}}
aws:
  name: aws
  spec:
    replicas: 0
    template:
      versions: {}
      operatingSystem: {flatcar: {disableAutoUpdate: true}}
      cloud:
        aws:
          {instanceType: t3.small, diskSize: 25, volumeType: gp3, availabilityZone: eu-1a, subnetID: subnet-2,
           ami: ami-1, assignPublicIP: false, tags: {owner: me}}
azure:
  name: azure
  spec:
    replicas: 1
    template:
      versions: {}
      operatingSystem: {rockylinux: {distUpgradeOnBoot: false}}
      cloud:
        azure:
          {size: Standard_F2, imageID: image-1, assignPublicIP: true, dataDiskSize: 50, osDiskSize: 40,
           zones: ["1", "2"], tags: {owner: me}}
