history:
  - write: {main.tf: 'resource "terraform_data" "it" { count = 12 }'}
  - berm: apply -auto-approve
  - sh: sed -i -E 's/("serial".) ?[0-9]+/\17/' terraform.tfstate
  - berm: state rm terraform_data.it[0]
  - run: berm state history
    answers: "yes\n"
    vary: '\S+Z \S+@\S+'
  - berm: plan -detailed-exitcode
