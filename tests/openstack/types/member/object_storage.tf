locals {
  api     = "object-store/${openstack_objectstorage_container_v1.site.name}"
  file    = "${var.files}/${var.edited ? "page.txt" : "disk.raw"}"
  archive = openstack_objectstorage_container_v1.archive.name
}

resource "openstack_objectstorage_container_v1" "site" {
  name               = "${var.prefix}-site"
  container_read     = var.edited ? null : ".referrer:*, .rlistings"
  container_write    = var.edited ? "a:b" : null
  container_sync_to  = var.edited ? null : "http://127.0.0.1/v1/AUTH_other/site"
  container_sync_key = var.edited ? null : "shared"
  storage_policy     = "Policy-0"
  metadata           = var.edited ? { Temp-URL-Key = "key", Team = "wéb" } : { Temp-URL-Key = "key", old_key = "1" }
}

resource "openstack_objectstorage_container_v1" "archive" {
  name          = "${var.prefix} archivé"
  force_destroy = true
}

resource "openstack_objectstorage_container_v1" "versioned" {
  name          = "${var.prefix}-versioned"
  versioning    = var.edited ? true : null
  force_destroy = true
  dynamic "versioning_legacy" {
    for_each = var.edited ? [] : [1]
    content {
      type     = "history"
      location = local.archive
    }
  }
}

resource "openstack_objectstorage_object_v1" "history" {
  container_name = openstack_objectstorage_container_v1.versioned.name
  name           = "a/b"
  content        = var.edited ? "second" : "first"
}

# Only its description changes, which must leave its content alone.
resource "openstack_objectstorage_object_v1" "index" {
  container_name      = openstack_objectstorage_container_v1.site.name
  name                = "docs/index ü?.html"
  content             = "<p>Hello</p>"
  content_disposition = var.edited ? "attachment" : "inline"
  delete_at           = "2099-01-01T02:00:00+02:00"
  metadata            = var.edited ? { Stage = "two" } : { Stage = "one", gone = "soon" }
}

resource "openstack_objectstorage_object_v1" "file" {
  container_name   = openstack_objectstorage_container_v1.site.name
  name             = "parts/1"
  source           = local.file
  etag             = filemd5(local.file)
  content_type     = "text/x-part"
  content_encoding = "identity"
  delete_after     = 3600
  metadata         = { kept = "yes" }
}

resource "openstack_objectstorage_object_v1" "copy" {
  container_name = openstack_objectstorage_container_v1.site.name
  name           = "copy"
  copy_from      = openstack_objectstorage_object_v1.file.id
}

resource "openstack_objectstorage_object_v1" "whole" {
  container_name      = openstack_objectstorage_container_v1.site.name
  name                = "whole.txt"
  object_manifest     = "${openstack_objectstorage_object_v1.file.container_name}/parts/"
  detect_content_type = true
  metadata            = { edited = var.edited }
}

resource "openstack_objectstorage_tempurl_v1" "index" {
  container = openstack_objectstorage_container_v1.site.name
  object    = openstack_objectstorage_object_v1.index.name
  ttl       = var.edited ? 600 : 300
}

output "expected" {
  value = {
    (local.api) = {
      headers = {
        x-container-read         = var.edited ? null : ".r:*,.rlistings"
        x-container-write        = var.edited ? "a:b" : null
        x-container-sync-key     = var.edited ? null : "shared"
        x-container-meta-old-key = var.edited ? null : "1"
      }
    }
    "object-store/${local.archive}" = { headers = { x-storage-policy = "Policy-0" } }
    "object-store/${openstack_objectstorage_container_v1.versioned.name}" = {
      headers = {
        x-versions-enabled = var.edited ? "True" : null
        x-history-location = var.edited ? null : "${var.prefix}%20archiv%C3%A9"
      }
    }
    "object-store/${openstack_objectstorage_object_v1.history.id}" = { text = var.edited ? "second" : "first" }
    "${local.api}/docs/index%20%C3%BC%3F.html" = {
      text = "<p>Hello</p>"
      headers = {
        content-type        = "text/html"
        content-disposition = var.edited ? "attachment" : "inline"
        x-delete-at         = "4070908800"
        x-object-meta-stage = var.edited ? "two" : "one"
        x-object-meta-gone  = var.edited ? null : "soon"
      }
    }
    "${local.api}/parts/1"   = { text = file(local.file), headers = { content-type = "text/x-part", x-object-meta-kept = "yes" } }
    "${local.api}/copy"      = { text = file("${var.files}/disk.raw"), headers = { content-type = "text/x-part" } }
    "${local.api}/whole.txt" = { text = file(local.file), headers = { content-type = "text/plain" } }
  }
}

output "replaced" {
  value = ["openstack_objectstorage_tempurl_v1.index"]
}

output "drift" {
  value = {
    "openstack_objectstorage_container_v1.site"    = [{ method = "POST", path = local.api, headers = { X-Container-Read = ".r:*" } }]
    "openstack_objectstorage_container_v1.archive" = [{ method = "DELETE", path = "object-store/${local.archive}" }]
    "openstack_objectstorage_object_v1.file"       = [{ method = "PUT", path = "${local.api}/parts/1", text = "defaced", headers = {} }]
    "openstack_objectstorage_object_v1.index"      = [{ method = "DELETE", path = "${local.api}/docs/index%20%C3%BC%3F.html" }]
  }
}

output "import_ids" {
  value = { "openstack_objectstorage_tempurl_v1.index" = null }
}
