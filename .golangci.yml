version: "2"

linters:
  default: standard
  enable:
    - asciicheck
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exptostd
    - forbidigo
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - mirror
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print(|f|ln)|print|println)$
          msg: only the commands print, and to the writer that they are given
    gocognit:
      min-complexity: 40
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports go one way. Each rule is a row of packages, from the top, and
    # denies its own row and those above it. Tests may import from anywhere.
    depguard:
      rules:
        job:
          list-mode: lax
          files: ["${base-path}/pipeline/job/**", "!$test"]
          deny: [{pkg: imgsep/pipeline/batch}]
        report:
          list-mode: lax
          files: ["${base-path}/pipeline/report/**", "!$test"]
          deny: [{pkg: imgsep/pipeline/batch}, {pkg: imgsep/pipeline/job}]
        store:
          list-mode: lax
          files: ["${base-path}/pipeline/store/**", "!$test"]
          deny: [{pkg: imgsep/pipeline/batch}, {pkg: imgsep/pipeline/job}, {pkg: imgsep/pipeline/report}]
        front-door:
          list-mode: lax
          files: ["${base-path}/pipeline/*.go", "${base-path}/samples/*.go", "!$test"]
          deny: [{pkg: imgsep/pipeline/batch}, {pkg: imgsep/pipeline/job}, {pkg: imgsep/pipeline/report}, {pkg: imgsep/pipeline/store}, {pkg: imgsep/pipeline$}, {pkg: imgsep/samples}]
        composite-methods:
          list-mode: lax
          files: ["${base-path}/pipeline/overlay/**", "${base-path}/pipeline/page/**", "${base-path}/pipeline/moving/**", "${base-path}/pipeline/channels/**", "!$test"]
          deny: [{pkg: imgsep/pipeline/batch}, {pkg: imgsep/pipeline/job}, {pkg: imgsep/pipeline/report}, {pkg: imgsep/pipeline/store}, {pkg: imgsep/pipeline$}, {pkg: imgsep/samples}, {pkg: imgsep/pipeline/overlay}, {pkg: imgsep/pipeline/page}, {pkg: imgsep/pipeline/moving}, {pkg: imgsep/pipeline/channels}]
        methods:
          list-mode: lax
          files: ["${base-path}/pipeline/layers/**", "${base-path}/pipeline/deblur/**", "${base-path}/pipeline/mix/**", "!$test"]
          deny: [{pkg: imgsep/pipeline/batch}, {pkg: imgsep/pipeline/job}, {pkg: imgsep/pipeline/report}, {pkg: imgsep/pipeline/store}, {pkg: imgsep/pipeline$}, {pkg: imgsep/samples}, {pkg: imgsep/pipeline/overlay}, {pkg: imgsep/pipeline/page}, {pkg: imgsep/pipeline/moving}, {pkg: imgsep/pipeline/channels}, {pkg: imgsep/pipeline/layers}, {pkg: imgsep/pipeline/deblur}, {pkg: imgsep/pipeline/mix}]
        stages:
          list-mode: lax
          files: ["${base-path}/pipeline/align/**", "${base-path}/pipeline/score/**", "${base-path}/pipeline/verdict/**", "!$test"]
          allow: [imgsep/pipeline/verdict]
          deny: [{pkg: imgsep/pipeline}, {pkg: imgsep/samples}]
        files:
          list-mode: lax
          files: ["${base-path}/imgio/**", "!$test"]
          deny: [{pkg: imgsep/pipeline}, {pkg: imgsep/samples}, {pkg: imgsep/patches}, {pkg: imgsep/ica}]
        signals:
          list-mode: lax
          files: ["${base-path}/patches/**", "${base-path}/ica/**", "!$test"]
          deny: [{pkg: imgsep/pipeline}, {pkg: imgsep/samples}, {pkg: imgsep/imgio$}, {pkg: imgsep/patches}, {pkg: imgsep/ica}]
        raster:
          list-mode: lax
          files: ["${base-path}/imgio/raster/**", "!$test"]
          deny: [{pkg: imgsep/imgio}]
        kernels:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          allow: [imgsep/internal/vec, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        simd:
          list-mode: lax
          files: [$all, "!${base-path}/internal/vec/**", "!${base-path}/internal/fft/**"]
          deny: [{pkg: github.com/tphakala/simd, desc: use internal/vec}]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go$
        linters: [forbidigo, gocognit, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [imgsep]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
