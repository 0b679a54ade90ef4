# Arguments that the test clouds cannot show back, and the request that each must become.
- type: compute_instance_v2
  path: /servers
  arguments:
    name: it
    image_id: image
    flavor_id: "1"
    admin_pass: secret
    personality: [{file: /etc/motd, content: hello}]
    scheduler_hints:
      - different_host: [a]
        same_host: [b]
        query: [">=", "$$free_ram_mb", "1024"]
        target_cell: c
        different_cell: [d]
        build_near_host_ip: 192.0.2.1/24
        additional_properties: {reservation: e}
  body:
    server: {adminPass: secret, personality: [{path: /etc/motd, contents: aGVsbG8=}]}
    os:scheduler_hints:
      different_host: [a]
      same_host: [b]
      query: '[">=", "$$free_ram_mb", "1024"]'
      target_cell: c
      different_cell: [d]
      build_near_host_ip: 192.0.2.1
      cidr: /24
      reservation: e

- type: compute_instance_v2
  path: /servers
  version: compute 2.67
  arguments:
    name: it
    flavor_id: "1"
    block_device:
      - {source_type: snapshot, destination_type: volume, uuid: a, volume_type: fast, disk_bus: scsi, device_type: disk}
      - {source_type: blank, destination_type: local, volume_size: 1, guest_format: swap, boot_index: -1}
  body:
    server:
      imageRef: ""
      networks: auto
      block_device_mapping_v2:
        - {source_type: snapshot, uuid: a, volume_type: fast, disk_bus: scsi, device_type: disk, boot_index: 0}
        - {source_type: blank, destination_type: local, volume_size: 1, guest_format: swap, boot_index: -1}

- type: compute_instance_v2
  path: /servers
  version: compute 2.60
  arguments:
    name: it
    flavor_id: "1"
    block_device: [{source_type: volume, destination_type: volume, uuid: a, multiattach: true}]
  body:
    server: {block_device_mapping_v2: [{uuid: a, multiattach: null}]}

- type: compute_volume_attach_v2
  path: /servers/a/os-volume_attachments
  version: compute 2.49
  arguments: {instance_id: a, volume_id: b, tag: logs, device: /dev/vdf}
  body:
    volumeAttachment: {volumeId: b, tag: logs, device: /dev/vdf}

- type: compute_keypair_v2
  path: /os-keypairs
  arguments: {name: it, value_specs: {extra: x}}
  body:
    keypair: {name: it, extra: x}

- type: compute_servergroup_v2
  path: /os-server-groups
  arguments: {name: it, policies: [affinity], value_specs: {extra: x}}
  body:
    server_group: {policies: [affinity], extra: x}

- type: blockstorage_volume_v3
  path: /volumes
  arguments:
    size: 1
    snapshot_id: a
    consistency_group_id: b
    source_replica: c
    scheduler_hints:
      - {different_host: [d], same_host: [e], local_to_instance: f, query: g, additional_properties: {h: i}}
  body:
    volume: {snapshot_id: a, consistencygroup_id: b, source_replica: c}
    OS-SCH-HNT:scheduler_hints: {different_host: [d], same_host: [e], local_to_instance: f, query: g, h: i}

- type: blockstorage_volume_v3
  path: /volumes
  version: volume 3.47
  arguments: {size: 1, backup_id: a}
  body:
    volume: {backup_id: a}

- type: networking_network_v2
  path: /networks
  arguments: {availability_zone_hints: [a], transparent_vlan: true, value_specs: {extra: x}}
  body:
    network: {availability_zone_hints: [a], vlan_transparent: true, extra: x}

- type: networking_subnet_v2
  path: /subnets
  arguments: {network_id: a, cidr: 10.0.0.0/24, segment_id: b, value_specs: {extra: x}}
  body:
    subnet: {segment_id: b, extra: x}

- type: networking_router_v2
  path: /routers
  arguments: {distributed: true, availability_zone_hints: [a], value_specs: {extra: x}}
  body:
    router: {distributed: true, availability_zone_hints: [a], extra: x}

- type: networking_port_v2
  path: /ports
  arguments: {network_id: a, value_specs: {extra: x}}
  body:
    port: {extra: x}

- type: networking_secgroup_rule_v2
  path: /security-group-rules
  arguments: {security_group_id: a, direction: ingress, ethertype: IPv4, remote_address_group_id: b}
  body:
    security_group_rule: {remote_address_group_id: b}

- type: networking_floatingip_v2
  path: /floatingips
  arguments: {pool: ext-net, dns_name: a, dns_domain: b., value_specs: {extra: x}}
  body:
    floatingip: {dns_name: a, dns_domain: b., extra: x}
