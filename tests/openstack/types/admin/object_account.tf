resource "openstack_objectstorage_account_v1" "it" {
  metadata = var.edited ? { team = var.prefix } : { Team = "web", gone = "soon" }
}

output "expected" {
  value = {
    "object-store/" = {
      headers = { x-account-meta-team = var.edited ? var.prefix : "web", x-account-meta-gone = var.edited ? null : "soon" }
    }
  }
}

output "drift" {
  value = {
    "openstack_objectstorage_account_v1.it" = [{ method = "POST", path = "object-store/", headers = { X-Account-Meta-Gone = "back" } }]
  }
}

output "destroyed" {
  value = { "object-store/" = { headers = { x-account-meta-team = null } } }
}
