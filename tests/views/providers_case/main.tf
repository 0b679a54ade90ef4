terraform {
  required_providers {
    nothing = { source = "hashicorp/null", version = "!= 3.1, >=3,~> 3.2, < 4.0.0" }
    random  = { source = "hashicorp/random", version = "= 3.9" }
  }
}

provider "tls" {
  alias = "second"
}

provider "random" {}

resource "null_resource" "a" {
  provider = nothing
  count    = 2
  triggers = { a = module.inherits[0].name, b = module.own.name, c = terraform.workspace }
}

resource "terraform_data" "b" {
  input      = [null_resource.a[1].triggers["a"], null_resource.a[*].id, resource.null_resource.a, module.inherits]
  depends_on = [module.inherits[0], null_resource.a[0]]
}

module "inherits" {
  source = "./inherits"
  count  = 1
}

module "given" {
  source    = "./given"
  providers = { tls.inner = tls.second, tls = tls.second }
}

module "own" {
  source = "./own"
}
