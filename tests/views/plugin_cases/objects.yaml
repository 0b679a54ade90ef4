# The state that main.tf is planned against.
openstack_compute_instance_v2.edited:
  id: i1
  name: edited
  admin_pass: old password
  power_state: active
  force_delete: false
  stop_before_destroy: false
  image_name: ""
  all_metadata: {}
  all_tags: []
  security_groups: [a, b, c]
  metadata: {kept: "1", changed: a, removed: x, secret: s}
  network: [{uuid: n1, name: net, port: "", access_network: false}]
openstack_compute_instance_v2.replaced:
  id: i2
  name: replaced
  key_pair: old
  security_groups: [default]
  all_metadata: {a: b}
  all_tags: []
  network: [{uuid: n1, name: net, access_network: false}, {uuid: n2, name: net2, access_network: false}]
  scheduler_hints: [{group: first, different_host: [], additional_properties: {}}]
openstack_compute_instance_v2.gone:
  id: i3
  name: gone
  admin_pass: password
  user_data: "#cloud-config\nusers: []\n"
  tags: []
  metadata: {a: "{\"b\": 1}", c: "[]"}
  network: [{uuid: n1, access_network: false}]
openstack_compute_secgroup_v2.rules:
  id: g1
  name: rules
  description: two
  rule:
    - {id: r1, from_port: 22, to_port: 22, ip_protocol: tcp, cidr: 192.0.2.0/24, self: false, from_group_id: ""}
    - {id: r2, from_port: 80, to_port: 80, ip_protocol: tcp, cidr: 192.0.2.0/24, self: false, from_group_id: ""}
openstack_compute_secgroup_v2.secret_rules:
  id: g2
  name: secret
  description: '{"b": [2], "a": 1}'
  rule:
    - {id: r1, from_port: 22, to_port: 22, ip_protocol: tcp, cidr: 192.0.2.0/24, self: false, from_group_id: ""}
openstack_networking_subnet_v2.lists:
  id: s1
  network_id: n1
  cidr: 192.0.2.0/24
  ip_version: 4
  dns_nameservers: [a, b, c, d, e, f, g]
  tags: [one]
  all_tags: [one]
  allocation_pools: [{start: 192.0.2.2, end: 192.0.2.9}]
  allocation_pool: [{start: 192.0.2.2, end: 192.0.2.9}]
random_pet.keepers:
  id: old-pet
  length: 2
  separator: "-"
  keepers: {a: "1", b: "2", d: null}
tls_cert_request.subject:
  id: c1
  private_key_pem: key
  key_algorithm: RSA
  cert_request_pem: "-----BEGIN-----\nabc\n-----END-----\n"
  dns_names: [old]
  subject: [{common_name: old}]
