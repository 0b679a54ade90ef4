"""Glance."""

RESOURCES = {
    "images_image_access_accept_v2": "images.members:ImageAcceptance",
    "images_image_access_v2": "images.members:ImageAccess",
    "images_image_v2": "images.images:Image",
}
DATA_SOURCES = {
    "images_image_ids_v2": "images.searches:ImageIdSearch",
    "images_image_v2": "images.searches:ImageSearch",
}
