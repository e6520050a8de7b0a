version: "2"

run:
  build-tags: [interop]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    staticcheck:
      # ST1005 wants lower-case error strings, but clients match on Redis's and Lua's exact texts.
      checks: [all, -ST1005, -QF1008]
    depguard:
      # Each top-level folder may import only the folders below it in docs/architecture.md.
      rules:
        engine:
          list-mode: lax
          files: ["${base-path}/engine/**"]
          allow: [github.com/brinkcache/brink/engine]
          deny:
            - { pkg: github.com/brinkcache/brink, desc: engine imports no other folder }
        wasm:
          list-mode: lax
          files: ["${base-path}/wasm/**"]
          allow: [github.com/brinkcache/brink/wasm]
          deny:
            - { pkg: github.com/brinkcache/brink, desc: wasm imports no other folder }
        scripts:
          list-mode: lax
          files: ["${base-path}/scripts/**"]
          allow:
            - github.com/brinkcache/brink/engine
            - github.com/brinkcache/brink/scripts
            - github.com/brinkcache/brink/wasm
          deny:
            - { pkg: github.com/brinkcache/brink, desc: scripts imports only engine and wasm }
        edge:
          list-mode: lax
          files: ["${base-path}/edge/**"]
          allow:
            - github.com/brinkcache/brink/edge
            - github.com/brinkcache/brink/engine
          deny:
            - { pkg: github.com/brinkcache/brink, desc: edge imports only engine }
        runtime:
          list-mode: lax
          files: ["${base-path}/runtime/**"]
          deny:
            - { pkg: github.com/brinkcache/brink/cmd, desc: runtime does not import commands }
            - { pkg: github.com/brinkcache/brink/examples, desc: runtime does not import examples }
            - { pkg: github.com/brinkcache/brink/test, desc: runtime does not import test suites }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
