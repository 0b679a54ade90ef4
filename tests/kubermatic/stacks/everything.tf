resource "kubermatic_project" "team" {
  name   = "team"
  labels = { team = "a" }
  user {
    email = "Other@example.com"
    group = "editors"
  }
}

resource "kubermatic_sshkey" "key" {
  project_id = kubermatic_project.team.id
  name       = "key"
  public_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA key\n"
}

resource "kubermatic_service_account" "ci" {
  project_id = kubermatic_project.team.id
  name       = "ci"
  group      = "editors"
}

resource "kubermatic_service_account_token" "ci" {
  service_account_id = kubermatic_service_account.ci.id
  name               = "pipeline"
}

resource "kubermatic_cluster" "main" {
  name       = "main"
  dc_name    = "sandbox-1"
  project_id = kubermatic_project.team.id
  labels     = { stage = "test", tier = "one" }
  sshkeys    = [kubermatic_sshkey.key.id]

  spec {
    version                                = "v1.33.0"
    audit_logging                          = true
    enable_user_ssh_key_agent              = false
    use_pod_node_selector_admission_plugin = true
    machine_networks {
      cidr        = "10.1.0.0/24"
      gateway     = "10.1.0.1"
      dns_servers = ["10.1.0.2"]
    }
    mla {
      logging_enabled    = true
      monitoring_enabled = true
    }
    opa_integration {
      enabled                 = true
      webhook_timeout_seconds = 7
    }
    cloud {
      openstack {
        tenant           = "tenant"
        domain           = "corp"
        username         = "cloud-user"
        password         = "cloud-password"
        floating_ip_pool = "ext-net"
        network          = "nodes"
        subnet_id        = "subnet-1"
        router_id        = "router-1"
        security_groups  = "group-1"
      }
    }
  }
}

resource "kubermatic_cluster" "aws" {
  name       = "aws"
  dc_name    = "sandbox-1"
  project_id = kubermatic_project.team.id

  spec {
    version = "1.34.0"
    mla {}
    cloud {
      aws {
        access_key_id         = "aws-key"
        secret_access_key     = "aws-secret"
        vpc_id                = "vpc-1"
        security_group_id     = "sg-1"
        route_table_id        = "rtb-1"
        instance_profile_name = "profile"
        role_arn              = "arn:role"
      }
    }
  }
}

resource "kubermatic_cluster" "azure" {
  name       = "azure"
  dc_name    = "sandbox-1"
  project_id = kubermatic_project.team.id

  spec {
    version = "1.34.0"
    cloud {
      azure {
        client_id        = "client"
        client_secret    = "azure-secret"
        subscription_id  = "subscription"
        tenant_id        = "directory"
        availability_set = "set"
        resource_group   = "group"
        route_table      = "routes"
        security_group   = "firewall"
        subnet           = "subnet"
        vnet             = "vnet"
      }
    }
  }
}

resource "kubermatic_cluster" "own" {
  name       = "own"
  dc_name    = "sandbox-1"
  project_id = kubermatic_project.team.id
  credential = "sandbox"

  spec {
    version = "1.34.0"
    cloud {
      bringyourown {}
    }
  }
}

resource "kubermatic_node_deployment" "workers" {
  name       = "workers"
  project_id = kubermatic_project.team.id
  dc_name    = "sandbox-1"
  cluster_id = kubermatic_cluster.main.id

  spec {
    replicas = 2
    template {
      labels = { role = "web", disk = "fast" }
      taints {
        key    = "only"
        value  = "web"
        effect = "NoSchedule"
      }
      versions {
        kubelet = "1.33.0"
      }
      cloud {
        openstack {
          flavor                       = "m1.medium"
          image                        = "cirros"
          disk_size                    = 30
          availability_zone            = "az2"
          use_floating_ip              = true
          instance_ready_check_period  = "5s"
          instance_ready_check_timeout = "2m"
          tags                         = { owner = "me" }
        }
      }
      operating_system {
        ubuntu {
          dist_upgrade_on_boot = true
        }
      }
    }
  }
}

resource "kubermatic_node_deployment" "aws" {
  name       = "aws"
  cluster_id = kubermatic_cluster.aws.id

  spec {
    replicas = 0
    template {
      cloud {
        aws {
          instance_type     = "t3.small"
          disk_size         = 25
          volume_type       = "gp3"
          availability_zone = "eu-1a"
          subnet_id         = "subnet-2"
          ami               = "ami-1"
          assign_public_ip  = false
          tags              = { owner = "me" }
        }
      }
      operating_system {
        flatcar {
          disable_auto_update = true
        }
      }
    }
  }
}

resource "kubermatic_node_deployment" "azure" {
  name       = "azure"
  cluster_id = kubermatic_cluster.azure.id

  spec {
    template {
      cloud {
        azure {
          size             = "Standard_F2"
          image_id         = "image-1"
          assign_public_ip = true
          disk_size_gb     = 50
          os_disk_size_gb  = 40
          zones            = ["1", "2"]
          tags             = { owner = "me" }
        }
      }
      operating_system {
        rockylinux {}
      }
    }
  }
}
