resource "kubermatic_project" "team" {
  name = "team"
}

resource "kubermatic_cluster" "main" {
  name       = "main"
  dc_name    = "sandbox-1"
  project_id = kubermatic_project.team.id

  spec {
    version = "1.33.0"
    cloud {
      openstack {
        tenant           = "tenant"
        username         = "cloud-user"
        password         = "cloud-password"
        floating_ip_pool = "ext-net"
      }
    }
  }
}

resource "kubermatic_node_deployment" "workers" {
  name       = "workers"
  cluster_id = kubermatic_cluster.main.id

  spec {
    replicas = 3
    template {
      cloud {
        openstack {
          flavor = "m1.medium"
          image  = "cirros"
        }
      }
      operating_system {
        ubuntu {}
      }
    }
  }
}
