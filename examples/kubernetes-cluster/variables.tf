# The defaults suit the sandbox: berm -sandbox apply

variable "name" {
  default = "kubernetes"
}

variable "datacenter" {
  default = "sandbox-1"
}

variable "kubernetes_version" {
  default = "1.33.0"
}

variable "workers" {
  default = 3
}

variable "flavor" {
  default = "m1.medium"
}

variable "image" {
  default = "cirros"
}

variable "external_network" {
  default = "ext-net"
}

variable "cloud_login" {
  description = "How Kubermatic logs in to the OpenStack project that holds the network."
  type        = object({ project = string, username = string, password = string })
  default     = { project = "demo", username = "demo", password = "not-checked-by-the-sandbox" }
  sensitive   = true
}
