# Symbols needs cgo, so every target needs a C compiler. zig builds for Linux from
# any host; the macOS targets need Apple's SDK, and so a macOS host.
version: 2
project_name: hx

builds:
  - id: linux
    main: ./cmd/hx
    goos: [linux]
    goarch: [amd64, arm64]
    env:
      - CGO_ENABLED=1
      - CC=zig cc -target {{ if eq .Arch "amd64" }}x86_64{{ else }}aarch64{{ end }}-linux-musl
    flags: [-trimpath]
    tags: [netgo, osusergo]
    ldflags: ["-s -w -X hx/internal/base/version.Number={{ .Version }} -linkmode=external -extldflags '-static -s'"]
  - id: darwin
    skip: '{{ ne .Runtime.Goos "darwin" }}'
    main: ./cmd/hx
    goos: [darwin]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=1]
    flags: [-trimpath]
    ldflags: ["-s -w -X hx/internal/base/version.Number={{ .Version }}"]

archives:
  - formats: [tar.gz]
    name_template: "hx_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, CHANGELOG.md]

checksum:
  name_template: checksums.txt

release:
  extra_files:
    - glob: install.sh

changelog:
  disable: true
