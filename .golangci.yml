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
    # Imports go one way. Each rule is a row of packages, from the top, and names
    # those below it that it may import. Tests may import from anywhere.
    depguard:
      rules:
        batch:
          list-mode: lax
          files: ["${base-path}/internal/app/batch/**", "!$test"]
          allow: [imgsep/internal/app/job, imgsep/internal/app/report, imgsep/internal/app/store, imgsep/pipeline$, imgsep/imgio, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        job:
          list-mode: lax
          files: ["${base-path}/internal/app/job/**", "!$test"]
          allow: [imgsep/internal/app/clip, imgsep/internal/app/raw, imgsep/internal/app/report, imgsep/internal/app/store, imgsep/pipeline$, imgsep/imgio, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        report-and-store:
          list-mode: lax
          files: ["${base-path}/internal/app/clip/**", "${base-path}/internal/app/raw/**", "${base-path}/internal/app/report/**", "${base-path}/internal/app/store/**", "!$test"]
          allow: [imgsep/internal/app/external, imgsep/pipeline$, imgsep/imgio, imgsep/internal/vec, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        front-door:
          list-mode: lax
          files: ["${base-path}/pipeline/*.go", "${base-path}/samples/*.go", "!$test"]
          deny: [{pkg: imgsep/internal/app}, {pkg: imgsep/pipeline$}, {pkg: imgsep/samples}]
        methods:
          list-mode: lax
          files: ["${base-path}/pipeline/internal/unmix/**", "${base-path}/pipeline/internal/deblur/**", "${base-path}/pipeline/internal/deconvolve/**", "${base-path}/pipeline/internal/burst/**", "${base-path}/pipeline/internal/overlay/**", "${base-path}/pipeline/internal/page/**", "!$test"]
          allow: [imgsep/pipeline/internal/camera, imgsep/pipeline/internal/method, imgsep/pipeline/internal/align, imgsep/pipeline/internal/solve, imgsep/pipeline/internal/score, imgsep/pipeline/internal/mix, imgsep/patches, imgsep/ica, imgsep/imgio/raster, imgsep/internal/fft, imgsep/internal/grid, imgsep/internal/vec, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        camera:
          list-mode: lax
          files: ["${base-path}/pipeline/internal/camera/**", "!$test"]
          allow: [imgsep/pipeline/internal/method, imgsep/pipeline/internal/align, imgsep/pipeline/internal/solve, imgsep/pipeline/internal/score, imgsep/pipeline/internal/mix, imgsep/patches, imgsep/ica, imgsep/imgio/raster, imgsep/internal/fft, imgsep/internal/grid, imgsep/internal/vec, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        stages:
          list-mode: lax
          files: ["${base-path}/pipeline/internal/align/**", "${base-path}/pipeline/internal/solve/**", "${base-path}/pipeline/internal/score/**", "${base-path}/pipeline/internal/mix/**", "!$test"]
          allow: [imgsep/pipeline/internal/method, imgsep/pipeline/internal/solve, imgsep/internal/optics, imgsep/patches, imgsep/ica, imgsep/imgio/raster, imgsep/internal/fft, imgsep/internal/grid, imgsep/internal/vec, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        signals:
          list-mode: lax
          files: ["${base-path}/pipeline/internal/method/**", "${base-path}/internal/optics/**", "${base-path}/patches/**", "${base-path}/ica/**", "!$test"]
          allow: [imgsep/imgio/raster, imgsep/internal/fft, imgsep/internal/grid, imgsep/internal/vec, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        files:
          list-mode: lax
          files: ["${base-path}/imgio/*.go", "${base-path}/imgio/internal/**", "!$test"]
          allow: [imgsep/imgio/internal, imgsep/imgio/raster, imgsep/internal/fft, imgsep/internal/grid, imgsep/internal/vec, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        raster:
          list-mode: lax
          files: ["${base-path}/imgio/raster/**", "!$test"]
          allow: [imgsep/internal/fft, imgsep/internal/grid, imgsep/internal/vec, imgsep/internal/par]
          deny: [{pkg: imgsep/}]
        kernels:
          list-mode: lax
          files: ["${base-path}/internal/app/external/**", "${base-path}/internal/fft/**", "${base-path}/internal/grid/**", "${base-path}/internal/vec/**", "${base-path}/internal/par/**", "!$test"]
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
