a new state, and a plan:
  - export: &passphrase {TF_VAR_passphrase: sixteen bytes or more}
  - write: &plain {main.tf: 'resource "terraform_data" "it" { input = "readable" }'}
  - save: enforced = true
    to: encryption.tf
  - berm: plan -out=plan
  - berm: apply plan
  - sh: grep -q encrypted_data terraform.tfstate && ! grep readable terraform.tfstate plan

turning it on:
  - export: *passphrase
  - write: *plain
  - berm: apply -auto-approve
  - save: fallback
    to: encryption.tf
    inside: |
      variable "passphrase" {}
      terraform {
        encryption {
          key_provider "pbkdf2" "main" { passphrase = var.passphrase }
          method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
          BLOCK
        }
      }
  - berm: apply -auto-approve
  - sh: grep -q encrypted_data terraform.tfstate && ! grep readable terraform.tfstate terraform.tfstate.backup
  - save: enforced = true
    to: encryption.tf
  - berm: plan -detailed-exitcode
