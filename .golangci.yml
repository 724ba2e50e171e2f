version: "2"

run:
  timeout: 30m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, nolintlint, unconvert]
  exclusions:
    # Closing what was only read, and printing to the user.
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The layers of docs/architecture.md.
    depguard:
      rules:
        root:
          list-mode: strict
          files: ["${config-path}/*.go", "!$test"]
          allow: [$gostd]
        bypass:
          list-mode: strict
          files: ["${config-path}/bypass/*.go", "!$test"]
          allow: [$gostd]
        seam:
          list-mode: strict
          files: ["${config-path}/transport/*.go", "!$test"]
          allow: [$gostd]
        envelope:
          list-mode: strict
          files: ["${config-path}/envelope/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/redrive-sqs/redrive/internal/message/jsonscan$
            - github.com/redrive-sqs/redrive/internal/message/babel$
        workflows:
          list-mode: strict
          files: ["${config-path}/workflows/*.go", "!$test"]
          allow:
            - $gostd
            - go.temporal.io/api
            - go.temporal.io/sdk
            - github.com/redrive-sqs/redrive$
            - github.com/redrive-sqs/redrive/internal/arn$
            - github.com/redrive-sqs/redrive/internal/wire/cause$
            - github.com/redrive-sqs/redrive/internal/wire$
            - github.com/redrive-sqs/redrive/transport$
          deny:
            - { pkg: database/sql, desc: workflows know no SQL }
        activities:
          list-mode: lax
          files: ["${config-path}/activities/*.go", "!$test"]
          deny:
            - { pkg: github.com/redrive-sqs/redrive/workflows, desc: activities never import workflows }
        pipeline:
          list-mode: lax
          files: ["${config-path}/internal/pipeline/*.go", "${config-path}/internal/journal/*.go", "!$test"]
          deny:
            - { pkg: go.temporal.io, desc: the steps are plain functions }
            - { pkg: github.com/aws, desc: the broker is behind the transport seam }
        server:
          list-mode: lax
          files: [$all, "!${config-path}/internal/embedded/*.go"]
          deny:
            - { pkg: go.temporal.io/server, desc: only internal/embedded runs the Temporal server }
