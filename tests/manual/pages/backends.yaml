the s3 block is valid:
  - save: backend "s3"
    to: backend.tf
  - berm: validate

s3:
  - needs: [bucket]
  - save: backend "s3"
    to: backend.tf
    replace: {"https://rgw.example.com": $S3_URL}
  - write: &one {main.tf: 'resource "terraform_data" "it" {}'}
  - berm: init
  - berm: apply -auto-approve
  - berm: state list
  - prints: terraform_data.it

the table made by hand:
  - needs: [postgres]
  - write: *one
  - write: {backend.tf: "terraform {\n  backend \"pg\" {}\n}"}
  - berm: init
  - berm: state list
    code: null
  - save: CREATE TABLE
    to: table.sql
  - sh: |
      python -c 'import os, psycopg
      with psycopg.connect(os.environ["PG_CONN_STR"]) as database: database.execute(open("table.sql").read())'
  - export: {PG_SKIP_TABLE_CREATION: "true"}
  - berm: apply -auto-approve
  - berm: apply -auto-approve -replace=terraform_data.it
  - berm: state history
  - prints: apply

GitLab:
  - needs: [gitlab]
  - export: {CI_PROJECT_ID: "1"}
  - write: *one
  - write: {backend.tf: "terraform {\n  backend \"http\" {}\n}"}
  - run: TF_HTTP_ADDRESS
  - berm: init
  - berm: apply -auto-approve
  - berm: state list
  - prints: terraform_data.it
