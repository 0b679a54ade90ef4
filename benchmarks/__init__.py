"""Times berm against OpenTofu and Terraform. See docs/performance.md."""
