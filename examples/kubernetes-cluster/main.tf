# An OpenStack network, and a Kubernetes cluster on it that Kubermatic runs.

terraform {
  required_providers {
    openstack  = { source = "terraform-provider-openstack/openstack" }
    kubermatic = { source = "kubermatic/kubermatic" }
  }
}

data "openstack_networking_network_v2" "external" {
  name = var.external_network
}

resource "openstack_networking_network_v2" "nodes" {
  name = var.name
}

resource "openstack_networking_subnet_v2" "nodes" {
  name       = var.name
  network_id = openstack_networking_network_v2.nodes.id
  cidr       = "10.0.0.0/24"
}

resource "openstack_networking_router_v2" "nodes" {
  name                = var.name
  external_network_id = data.openstack_networking_network_v2.external.id
}

resource "openstack_networking_router_interface_v2" "nodes" {
  router_id = openstack_networking_router_v2.nodes.id
  subnet_id = openstack_networking_subnet_v2.nodes.id
}

resource "kubermatic_project" "main" {
  name = var.name
}

resource "kubermatic_cluster" "main" {
  name       = var.name
  project_id = kubermatic_project.main.id
  dc_name    = var.datacenter

  spec {
    version = var.kubernetes_version
    cloud {
      openstack {
        tenant           = var.cloud_login.project
        username         = var.cloud_login.username
        password         = var.cloud_login.password
        floating_ip_pool = var.external_network
        network          = openstack_networking_network_v2.nodes.name

        # Taken from the interface, so that the nodes have a way out for as long as they live.
        subnet_id = openstack_networking_router_interface_v2.nodes.subnet_id
        router_id = openstack_networking_router_interface_v2.nodes.router_id
      }
    }
  }
}

resource "kubermatic_node_deployment" "workers" {
  name       = "workers"
  cluster_id = kubermatic_cluster.main.id

  spec {
    replicas = var.workers
    template {
      cloud {
        openstack {
          flavor = var.flavor
          image  = var.image
        }
      }
      operating_system {
        ubuntu {}
      }
      versions {
        kubelet = var.kubernetes_version
      }
    }
  }
}

data "kubermatic_cluster_kubeconfig" "main" {
  project_id = kubermatic_project.main.id
  cluster_id = kubermatic_cluster.main.id
}

output "kubeconfig" {
  value     = data.kubermatic_cluster_kubeconfig.main.kubeconfig
  sensitive = true
}
