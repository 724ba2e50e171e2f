version: 2
project_name: redrive

before:
  hooks:
    - bash .ci/write-completions

builds:
  - &build
    id: full
    main: ./cmd/redrive
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: slim
    tags: [slim]
    hooks:
      post:
        - bash .ci/build-image {{ .Os }} {{ .Arch }} {{ .Path }} {{ .Version }} dist/redrive_{{ .Version }}_linux_{{ .Arch }}.oci.tar

archives:
  - &archive
    id: full
    ids: [full]
    name_template: "redrive_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    format_overrides:
      - { goos: windows, formats: [zip] }
    files: [LICENSE, README.md, completions/*]
  - <<: *archive
    id: slim
    ids: [slim]
    name_template: "redrive-slim_{{ .Version }}_{{ .Os }}_{{ .Arch }}"

checksum:
  name_template: checksums.txt
  extra_files: &images
    - glob: dist/*.oci.tar

release:
  extra_files: *images
