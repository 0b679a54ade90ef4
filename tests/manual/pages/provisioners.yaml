all three are valid, and the local one runs:
  - write:
      site/index.html: hello
      unregister: "#!/bin/sh\necho unregistered $1"
  - sh: chmod +x unregister
  - save: provisioner "file"
    to: main.tf
    replace: {"# ...": "name = \"web\"\nimage_name = \"cirros\"\nflavor_name = \"m1.tiny\"\nnetwork_mode = \"none\""}
  - berm: -sandbox apply -auto-approve
  - berm: -sandbox -sandbox-allow=local-exec destroy -auto-approve
  - prints: unregistered web
