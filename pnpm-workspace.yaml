packages:
  - packages/*
  - apps/*
  - conformance-vectors
  - bench

# Lets `npx pnpm@10 demo` work in a fresh clone.
verifyDepsBeforeRun: install

catalog:
  "@modelcontextprotocol/client": ^2.6.0
  "@modelcontextprotocol/node": ^2.1.2
  "@modelcontextprotocol/sdk": ^1.32.0
  "@modelcontextprotocol/server": ^2.6.0
  # The SDK that runs on Node 20 registers 1.9, which a later copy of the API would ignore without a word.
  "@opentelemetry/api": ~1.9.0
  "@photostructure/sqlite": ^1.2.1
  "@scure/base": ^2.0.0
  commander: ^14.0.0
  fd-lock: 1.2.0
  jose: ^6.2.10
  pg: ^8.23.1
  quick-lru: ^7.3.0
  re2js: ^2.10.0
  zod: ^4.2.0

# Their install scripts only check the prebuilt binary.
ignoredBuiltDependencies: ["@photostructure/sqlite", esbuild, fd-lock]

# The same for what other packages bring along.
overrides:
  "@opentelemetry/api": ~1.9.0
