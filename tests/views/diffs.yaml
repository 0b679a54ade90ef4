# Changes to one resource, for schemas that terraform_data cannot show. `change` is in the form of `show -json`.
blocks by index, with what forces replacement:
  schema:
    attributes: {name: {type: string}, note: {type: string}, zone: {type: string}}
    block_types:
      network: {nesting_mode: list, block: {attributes: {uuid: {type: string}, port: {type: string}}}}
  change:
    actions: [delete, create]
    before: {name: web, note: "", zone: a, network: [{uuid: n1, port: ""}, {uuid: n2, port: p}]}
    after: {name: web, note: null, zone: null, network: [{uuid: n1, port: null}, {uuid: n3, port: p}, {uuid: n4, port: null}]}
    after_unknown: {zone: true}
    replace_paths: [[zone], [network, 1, uuid]]
  text: |
    {
          name = "web"
        ~ zone = "a" # forces replacement -> (known after apply) # forces replacement

        ~ network {
            ~ uuid = "n2" -> "n3" # forces replacement
              # (1 unchanged attribute hidden)
          }
        + network {
            + uuid = "n4"
          }

          # (1 unchanged block hidden)
      }

blocks by content, by label and alone:
  schema:
    block_types:
      rule: {nesting_mode: set, block: &port {attributes: {port: {type: number}}}}
      named: {nesting_mode: map, block: *port}
      timeouts: {nesting_mode: single, block: *port}
      unset: {nesting_mode: single, block: *port}
  change:
    actions: [delete, create]
    before: {rule: [{port: 22}, {port: 80}], named: {a: {port: 1}}, timeouts: {port: null}, unset: null}
    after: {rule: [{port: 22}, {port: 443}], named: {a: {port: 2}}, timeouts: null, unset: null}
    replace_paths: [[rule]]
  text: |
    {
        ~ named "a" {
            ~ port = 1 -> 2
          }
        - rule { # forces replacement
            - port = 80 -> null
          }
        + rule { # forces replacement
            + port = 443
          }
        - timeouts {}

          # (1 unchanged block hidden)
      }

blocks that become unknown show their own attributes, where tofu shows their parent's:
  schema:
    attributes: {name: {type: string}}
    block_types:
      pool: {nesting_mode: list, block: *port}
      route: {nesting_mode: set, block: *port}
  change:
    actions: [update]
    before: {name: a, pool: [{port: 1}], route: []}
    after: {name: a}
    after_unknown: {pool: true, route: true}
  text: |
    {
          name = "a"

        ~ pool {
            - port = 1
          } -> (known after apply)

        + route (known after apply)
      }

blocks are all hidden if either side is sensitive:
  schema:
    block_types:
      login: {nesting_mode: set, block: {attributes: {user: {type: string}, password: {type: string}}}}
  change:
    actions: [update]
    before: {login: [{user: a, password: hunter2}]}
    after: {login: [{user: b, password: hunter2}]}
    after_sensitive: {login: true}
  text: |
    {
        - login {
            # At least one attribute in this block is (or was) sensitive,
            # so its contents will not be displayed.
          }
        + login {
            # At least one attribute in this block is (or was) sensitive,
            # so its contents will not be displayed.
          }
      }

typed collections:
  schema:
    attributes:
      list: {type: [list, string]}
      set: {type: [set, number]}
      map: {type: [map, [object, {a: string}]]}
      emptied: {type: [map, string]}
      pair: {type: [tuple, [bool, string]]}
  change:
    actions: [update]
    before: {list: [a, b, c, d, e], set: [1, 2], map: {k: {a: x}, same: {a: y}}, emptied: {}, pair: [true, a]}
    after: {list: [a, b, x, d, e], set: [2, 3], map: {k: {a: z}, same: {a: y}}, emptied: null, pair: [false, a]}
  text: |
    {
        - emptied = {} -> null
        ~ list    = [
              # (1 unchanged element hidden)
              "b",
            - "c",
            + "x",
              "d",
              # (1 unchanged element hidden)
          ]
        ~ map     = {
            ~ "k"    = {
                ~ a = "x" -> "z"
              },
              # (1 unchanged element hidden)
          }
        ~ pair    = [
            ~ true -> false,
              "a",
          ]
        ~ set     = [
            - 1,
            + 3,
              # (1 unchanged element hidden)
          ]
      }

nested attributes:
  schema:
    attributes:
      list: {nested_type: {nesting_mode: list, <<: *port}}
      map: {nested_type: {nesting_mode: map, <<: *port}}
      set: {nested_type: {nesting_mode: set, <<: *port}}
      single: {nested_type: {nesting_mode: single, <<: *port}}
  change:
    actions: [delete, create]
    before: {list: [{port: 1}, {port: 2}], map: {gone: {port: 1}}, set: [], single: {port: 1}}
    after: {list: [{port: 1}, {port: 3}], map: {}, set: [{port: 1}]}
    after_unknown: {single: true}
    replace_paths: [[set]]
  text: |
    {
        ~ list   = [
            ~ {
                ~ port = 2 -> 3
              },
              # (1 unchanged element hidden)
          ]
        ~ map    = {
            - "gone" = {
                - port = 1 -> null
              },
          }
        ~ set    = [
            + { # forces replacement
                + port = 1
              },
          ]
        ~ single = {
            ~ port = 1 -> (known after apply)
          } -> (known after apply)
      }

a write-only attribute follows its neighbours:
  schema:
    attributes: {password: {type: string, write_only: true}, version: {type: number}}
  change:
    actions: [update]
    before: {password: null, version: 1}
    after: {password: null, version: 2}
  text: |
    {
        ~ password = (write-only attribute)
        ~ version  = 1 -> 2
      }

strings that only start like JSON, and control characters:
  schema:
    attributes: {trailing: {type: string}, script: {type: string}, spaced: {type: string}}
  change:
    actions: [delete, create]
    before: {trailing: "[1] a", script: "one\r\ntwo", spaced: "[1.50]"}
    after: {trailing: "[1] b", script: "one\n\e[2Jtwo\u202e", spaced: "[ 1.50 ]"}
    replace_paths: [[spaced]]
  text: |
    {
        ~ script   = <<-EOT
            - one\r
            - two
            + one
            + \x1b[2Jtwo\u202e
          EOT
        ~ spaced   = jsonencode( # whitespace changes force replacement
              [
                  1.50,
              ]
          )
        ~ trailing = "[1] a" -> "[1] b"
      }
