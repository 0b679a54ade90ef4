the CLI configuration:
  - needs: [registry]
  - save: plugin_cache_dir
    to: cli.tfrc
    replace:
      https://example.com: https://$REGISTRY
      mirror.example.com/providers: $REGISTRY/mirror
      /home/me/go/bin: $HOME/work/bin
      /srv/plugins: $HOME/work/mirror
  - export: {TF_CLI_CONFIG_FILE: $HOME/work/cli.tfrc}
  - sh: mkdir -p bin mirror ~/.cache/plugins
  - write:
      main.tf: |
        terraform {
          required_providers {
            tool  = { source = "registry.example.com/other/tool" }
            thing = { source = "acme/thing" }
          }
        }
        module "network" { source = "registry.example.com/acme/network/openstack" }
  - berm: init
  - prints: acme/thing
  - sh: ls .terraform/modules/network/main.tf ~/.cache/plugins/registry.example.com/other/tool/1.0.0
