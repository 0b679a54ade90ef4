"""Runs the providers that were built for Terraform and OpenTofu, over plugin protocols 5 and 6."""
