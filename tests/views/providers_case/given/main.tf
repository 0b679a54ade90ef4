terraform {
  required_providers {
    tls = { source = "hashicorp/tls", configuration_aliases = [tls.inner] }
  }
}

resource "tls_self_signed_cert" "a" {
  provider              = tls.inner
  private_key_pem       = "key"
  validity_period_hours = 1
  allowed_uses          = []
}
