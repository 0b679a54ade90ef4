resource "openstack_compute_keypair_v2" "file" {
  name       = "a"
  public_key = "~/.ssh/id_ed25519.pub" # ! Invalid public key ... file()
}

resource "openstack_compute_keypair_v2" "private" {
  name       = "b"
  public_key = "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n" # ! This is a private key
}

resource "openstack_compute_keypair_v2" "short" {
  name       = "c"
  public_key = substr(local.key, 0, 60) # ! cut short
}

resource "openstack_compute_keypair_v2" "bare" {
  name       = "d"
  public_key = split(" ", local.key)[1] # ! OpenSSH form
}

resource "openstack_compute_keypair_v2" "again" {
  name = "${var.prefix}-key" # ! The key pair exists already
}
