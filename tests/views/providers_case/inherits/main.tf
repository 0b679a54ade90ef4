resource "random_pet" "a" {}

resource "time_static" "a" {}

module "deeper" {
  source = "./deeper"
}

output "name" {
  value = "a"
}
