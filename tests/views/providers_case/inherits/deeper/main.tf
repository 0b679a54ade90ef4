resource "random_pet" "a" {}

resource "time_static" "a" {}
