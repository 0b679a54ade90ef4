a configuration for 0.11:
  - cloud: {}
  - write:
      main.tf: |
        variable "names" {
          type    = "list"
          default = ["a", "b"]
        }
        resource "openstack_networking_network_v2" "it" {
          count = "${length(var.names)}"
          name  = "${var.names[count.index]}"
          tags  = ["${var.names}"]
        }
  - run: berm upgrade
    answers: "yes\n"
  - prints: 2 to add
