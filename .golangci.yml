version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    thelper:
      test: {begin: false} # A test body that runs on each store is no helper.
    testifylint:
      disable:
        - float-compare # Pins and reproducible draws are compared exactly on purpose.

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - credence

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
