appId: app.sluice.studio
productName: Sluice
icon: assets/icon.png
artifactName: ${productName}-${version}-${os}-${arch}.${ext}
directories:
  output: release
publish: null

# Native code is only ever loaded through Node-API, which needs no rebuild for Electron.
npmRebuild: false

# A deb must name a home page, and the project has none. This is a name reserved for examples.
extraMetadata:
  homepage: https://sluice.example

# One list for every platform: a platform's own list of exclusions would stand for "all other files of the checkout".
files:
  - dist/*.{js,cjs}
  - dist/engine.snapshot
  - dist/renderer/**
  - assets/{icon.png,sample.csv}
  # The binary is in node/bin; this folder holds a second copy of it.
  - "!node_modules/node/node_modules/**"
  # Sluice runs the single-threaded WebAssembly build alone.
  - "!node_modules/chdb-wasm/dist/chdb.{wasm,mjs}"

# Workers run on plain Node, which cannot read inside the archive. The window's files stay in it.
asarUnpack:
  - package.json
  - dist/*.js
  - dist/engine.snapshot
  - assets/**
  - node_modules/**

extraResources:
  - from: packaging/bin
    to: bin
    filter: [sluice, sluice.cmd]

afterPack: scripts/check-staged-app.ts

electronFuses:
  runAsNode: false
  enableCookieEncryption: true
  enableNodeOptionsEnvironmentVariable: false
  enableNodeCliInspectArguments: false
  enableEmbeddedAsarIntegrityValidation: true
  onlyLoadAppFromAsar: true
  grantFileProtocolExtraPrivileges: false
  resetAdHocDarwinSignature: true

fileAssociations:
  - ext: parquet
    name: Parquet file
    mimeType: application/vnd.apache.parquet
    role: Viewer
  - ext: sluice
    name: Sluice job
    mimeType: application/x-sluice-job
    role: Editor

# Each platform is built on its own kind of computer, where npm installs that platform's Node and native engine.
mac:
  target: dmg
  category: public.app-category.developer-tools

linux:
  target: [AppImage, deb]
  category: Development;Database
  maintainer: The Sluice maintainers
  # `sluice` is the command.
  executableName: sluice-studio
  syncDesktopName: true

deb:
  fpm: [packaging/deb-command=/usr/bin/sluice]

win:
  target: nsis

nsis:
  # File associations need an installation for all users.
  perMachine: true
  oneClick: false
