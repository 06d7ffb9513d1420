# Publishes the package, and one with the native program for each platform, when a version is tagged. On npm, name this
# workflow as the trusted publisher of each.
name: npm
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  program:
    strategy:
      matrix:
        include:
          # The oldest images, so that the programs run with older system libraries too.
          - { platform: linux-x64, os: ubuntu-22.04 }
          - { platform: linux-arm64, os: ubuntu-22.04-arm }
          - { platform: darwin-x64, os: macos-15-intel }
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: win32-x64, os: windows-2022 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo build --release --locked --package ctxscope
      - run: target/release/ctxscope replay --example
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            target/release/ctxscope
            target/release/ctxscope.exe
  publish:
    needs: program
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: rustup default 1.95
      - run: CHROMIUM=$(command -v google-chrome) .ci/run
      - uses: actions/download-artifact@v4
        with:
          path: dist/native
      # An artifact loses its permissions.
      - run: chmod +x dist/native/*/*
      # Provenance needs the address of the repository that publishes.
      - run: npm pkg set "repository.type=git" "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
      - run: cargo xtask platforms
      - run: for package in target/platforms/*; do npm publish --access public "./$package"; done
      - run: npm publish --access public
