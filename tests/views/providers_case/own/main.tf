provider "random" {}

resource "random_pet" "a" {}

output "name" {
  value = null
}
