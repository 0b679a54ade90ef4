# The defaults suit the sandbox. On a real cloud, give its own image, flavor and external network.

variable "name" {
  type    = string
  default = "web"
}

variable "servers" {
  type    = number
  default = 2
}

variable "image" {
  type    = string
  default = "cirros"
}

variable "flavor" {
  type    = string
  default = "m1.tiny"
}

variable "external_network" {
  type    = string
  default = "ext-net"
}
